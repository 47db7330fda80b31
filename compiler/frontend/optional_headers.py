"""Headers that a source file gets only once clang has missed one of their names.

Other files then spend no time on parsing them, and may define those names themselves.
"""

import re

from meshcc.compiler.frontend.toolchain import INCLUDE

# Each header, by the names that it declares.
_HEADERS = {
    "textures.h": r"tex[123]D(fetch|Layered)?",
    "surfaces.h": r"surf[123]D(Layered)?(read|write)",
    "references.h": r"(texture|surface)(Reference)?|cuda(Bind\w+|(Texture|Surface)Type\w+|GetTextureReference)",
    "aligned_vectors.h": r"(make_)?(u?long|u?longlong|double)4_(16|32)a",
    "builtin_atomics.h": r"__nv_atomic_\w+|__NV_(ATOMIC|THREAD_SCOPE)_\w+",
}


def find_missing_headers(errors: str) -> list[str]:
    missing = [header for header, names in _HEADERS.items() if re.search(rf"error: .*'({names})'", errors)]
    return [str(INCLUDE / "meshcc" / header) for header in missing]
