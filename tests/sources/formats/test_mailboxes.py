import pytest

from tallybayes import read

SEPARATOR = b"From someone@example.org Thu Jan  1 00:00:00 1970\n"
MESSAGE = b"From: a@example.org\nSubject: %d\n\nbody\n"


def subjects(path):
    return read(path).read_all()["subject"].to_pylist()


def mailbox(*numbers):
    return b"".join(SEPARATOR + MESSAGE % number + b"\n" for number in numbers)


def test_mbox_maildir_and_eml_give_the_same_texts(saved, tmp_path):
    for number, folder in enumerate(["cur", "new"]):
        saved(MESSAGE % number, f"maildir/{folder}/{number}")
        saved(MESSAGE % number, f"folder/{number}.eml")
    saved(MESSAGE % 7, "maildir/tmp/unfinished")
    saved(b"".join(SEPARATOR + MESSAGE % number + b"\n" for number in (0, 1)), "inbox")
    tables = [read(tmp_path / name).read_all().select(["subject", "text"]) for name in ("maildir", "folder", "inbox")]
    assert tables[0] == tables[1] == tables[2]
    assert tables[0]["subject"].to_pylist() == ["0", "1"]


@pytest.mark.parametrize("start", [b"\n", b"\xef\xbb\xbf", b"\xef\xbb\xbf\r\n\r\n"])
def test_padding_before_the_first_message(saved, start):
    assert subjects(saved(start + mailbox(1, 2), "inbox")) == ["1", "2"]
    assert subjects(saved(start + MESSAGE % 1, "one")) == ["1"]


def test_deleted_messages_are_skipped_and_counted(saved):
    marks = [b"X-Mozilla-Status: 0009", b"X-Mozilla-Status2: 00200000", b"X-Status: AD", b"X-Mozilla-Status: 0001"]
    marks += [b"X-Status: Done", b"X-Mozilla-Status: 0001\nX-Mozilla-Status: 0008"]
    stored = [b"X-IMAP: 1 2\nSubject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA\n\n"]
    stored += [mark + b"\n" + MESSAGE % number for number, mark in enumerate(marks)]
    with pytest.warns(UserWarning, match="3 messages marked as deleted or moved skipped"):
        assert subjects(saved(b"".join(SEPARATOR + message + b"\n" for message in stored), "inbox")) == ["3", "4", "5"]


def test_a_maildir_as_dovecot_leaves_it(saved, tmp_path):
    for number, name in enumerate(["cur/1.T,S=9:2,S", "cur/2:2,ST", "cur/3:2,STa", ".Junk/cur/4", "dovecot-uidlist"]):
        saved(MESSAGE % number, f"maildir/{name}")
    with pytest.warns(UserWarning, match="skipped") as notes:
        assert subjects(tmp_path / "maildir") == ["0"]
    said = " ".join(str(note.message) for note in notes)
    assert "2 messages marked as deleted" in said
    assert '".Junk"' in said


def test_a_class_may_be_called_cur(saved, tmp_path):
    saved(b"one", "data/cur/1.txt")
    saved(b"two", "data/eur/1.txt")
    assert read(tmp_path / "data").read_all()["label"].to_pylist() == ["cur", "eur"]


def test_a_folder_of_thunderbird(saved, tmp_path):
    files = {"Inbox": mailbox(1, 2), "Inbox.sbd/Work": mailbox(3), "Trash": b"", "msgFilterRules.dat": b"version=9"}
    indexes = dict.fromkeys(["Inbox.msf", "Trash.msf", "Inbox.sbd/Work.msf"], b"// <!-- <mdb:mork:z v='1.4'/> -->")
    for name, content in (files | indexes).items():
        saved(content, f"account/{name}")
    assert subjects(tmp_path / "account") == ["1", "2", "3"]


def test_mailboxes_of_apple_mail(saved, tmp_path):
    saved(mailbox(1, 2), "Exported.mbox/mbox")
    saved(b"\0\x0d\xbb\xa0", "Exported.mbox/table_of_contents")
    assert subjects(tmp_path / "Exported.mbox") == ["1", "2"]
    saved(b"<plist/>", "Own.mbox/Info.plist")
    saved(b"%PDF-", "Own.mbox/A1/Data/Attachments/1/2/bill.pdf")
    for flags in (1, 3):
        end = b"<plist><key>flags</key>\n<integer>%d</integer></plist>" % flags
        saved(b"%d   \n%b%b" % (len(MESSAGE % flags), MESSAGE % flags, end), f"Own.mbox/A1/Data/Messages/{flags}.emlx")
    with pytest.warns(UserWarning, match="1 message marked as deleted"):
        assert [text.split()[-1] for text in read(tmp_path / "Own.mbox").read_all()["text"].to_pylist()] == ["body"]
