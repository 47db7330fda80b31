"""The headers, the client library and the runtime describe the same API."""

import inspect
import re

from meshcc.compiler.frontend.toolchain import INCLUDE
from meshcc.compiler.frontend.toolkit import CLIENT_PARTS, LIBRARY, iterate_remote_calls
from meshcc.runtime.errors import Code
from meshcc.runtime.host import calls
from meshcc.runtime.host.session import CALLS


def test_each_call_has_a_handler_that_takes_its_arguments():
    declared = dict(call for part in (None, *CLIENT_PARTS) for call in iterate_remote_calls(part))
    for name, parameters in declared.items():
        inspect.signature(CALLS[name].handler).bind(calls, *parameters)
    sent = set(
        re.findall(r'(?:CALL|call|register_symbol)\("(\w+)"', "".join(path.read_text() for path in LIBRARY.glob("*.c")))
    )
    sent_by_format_2 = {"__mesh_host_function", "__mesh_run_graph"}
    assert set(CALLS) == set(declared) | sent | sent_by_format_2


def test_the_error_codes_are_the_headers():
    listed = re.findall(r'\((cuda\w+), (\d+), "(.*)"\)', (INCLUDE / "meshcc/errors.h").read_text())
    assert {(code.name, str(code.value), code.text) for code in Code} <= set(listed)
