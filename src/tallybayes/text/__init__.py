"""Raw text: the tokenizer, the vocabulary, and counting and scoring documents."""
