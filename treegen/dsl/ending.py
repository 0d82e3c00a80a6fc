"""Two comments by which the reader knows that a file was cut short.

Every prefix of a number is a number, and a model with fewer trees is a model, so the statements
cannot tell. Comments can, and the file is still of format 1. They stand in the way of no edit: a
file that keeps the last one, or that has neither, may hold anything.
"""

import re
from dataclasses import replace

from treegen.ir.comments import Comment

END_MARK = "# end of the model"
COUNT_KEY = ("precision", "")  # the statement beside which the trees are counted

_COUNT = re.compile(r"# ([0-9]{1,9}) trees? follows?(?:  (?=#)|$)")


def with_count(comment: Comment, n_trees: int) -> Comment:
    count = "# 1 tree follows" if n_trees == 1 else f"# {n_trees} trees follow"
    return replace(comment, beside=f"{count}  {comment.beside}".rstrip())


def without_count(comment: Comment) -> tuple[Comment, int]:
    """The count is 0 if there is none."""
    if count := _COUNT.match(comment.beside):
        return replace(comment, beside=comment.beside[count.end() :]), int(count[1])
    return comment, 0


def sign_of_a_cut(content: bytes, n_trees: int, n_counted: int) -> str | None:
    """For a file without the end mark."""
    if n_trees < n_counted:
        sign = f"it has {n_trees:,} of its {n_counted:,} trees"
    elif n_counted and not content.endswith((b"\n", b"\r")):
        sign = "it stops within a line"
    else:
        return None
    return (
        f"the file seems to be cut short, since {sign}: copy or write it again. "
        f"If it is meant to stop here, add the line `{END_MARK}`"
    )
