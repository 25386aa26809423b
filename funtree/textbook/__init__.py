"""Chapter 5 of Li Hang's *Statistical Learning Methods*, an algorithm to a screen.

These are for reading and for changing. Each follows the chapter's steps, with no thought of speed,
and the tests hold the fast functions equal to them:

    textbook.id3             funtree.id3
    textbook.c45             funtree.id3(score=measures.gain_ratio)
    textbook.cart            funtree.cart(categories="one")
    textbook.prune           funtree.prune
    textbook.pruning_path    funtree.pruning_path
"""

from funtree.textbook.growing import c45, cart, id3
from funtree.textbook.pruning import prune, pruning_path

__all__ = ["c45", "cart", "id3", "prune", "pruning_path"]
