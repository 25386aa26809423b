"""What the pictures of a tree share: words, colours, folding and layout."""
