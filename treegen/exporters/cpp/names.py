"""Users' names as C++ identifiers."""

from collections.abc import Iterable

from treegen.exporters.c_syntax import RESERVED
from treegen.exporters.identifiers import make_identifiers

# A namespace cannot share its name with anything global, and the standard headers bring in much
# of C and POSIX. These are the names among them that a file might plausibly have.
_GLOBALS = """
    abort abs access acct acos alarm alloca asin assert atan atof atoi basename brk cbrt ceil chdir
    clock clone close cos cosh crypt ctime daemon div drem dup erf exit exp exp2 fabs ffs finite
    floor fma fmax fmin fmod fork free gamma getenv hypot index j0 j1 jn kill labs lgamma link log
    log10 log2 logb main malloc modf nan nice open pause pipe posix pow printf puts raise rand
    random read remainder remove rename revoke rewind rindex rint round scalb select signal
    significand sin sinh size_t sleep sqrt std swab sync system tan tanh time timer_t timespec
    timeval timezone timex tm trunc truncate uint ulong unlink ushort wait write y0 y1 yn daylight
    environ
    BUFSIZ DOMAIN EDOM EOF ERANGE FILE HUGE INFINITY NAN NDEBUG NULL OVERFLOW UNDERFLOW
"""
_MIXED_CASE_MACROS = ("L_ctermid", "L_cuserid", "L_tmpnam", "P_tmpdir")


def namespace_of(name: str) -> str:
    (identifier,) = make_identifiers([name], fallback="model")
    if identifier in RESERVED or identifier in _GLOBALS.split():
        return f"{identifier}_model"
    return "model" if identifier == "model_0" != name else identifier


def inner_identifiers(
    names: Iterable[str], *, fallback: str, reserved: Iterable[str] = ()
) -> list[str]:
    """Names in capitals are lowered, since any header may make a macro of one."""
    lowered = [name.lower() if name.isupper() or name[:2] == "M_" else name for name in names]
    taken = [*RESERVED, *_MIXED_CASE_MACROS, *reserved]
    return make_identifiers(lowered, fallback=fallback, reserved=taken)
