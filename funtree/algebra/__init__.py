"""New trees from old: by changing what one predicts, or by combining what several do."""
