"""numba, set up to compile a kernel and all that it calls as one program.

Left to itself, numba optimises each function and turns it into machine code, and does both again
inside each caller, and each caller's caller. Here a callee is only translated, once for each set
of argument types, and the kernel that Python calls is optimised and assembled with all its parts.
That takes a third as long. No setting of numba's is changed, so other code compiles as usual.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any
from zlib import crc32

from numba import config, njit, types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.runtime.nrt import rtsys
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from funtree.support.garbage import collecting_seldom

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
# These serve `with`, closures, array expressions and reference counts, and kernels have none.
_NEEDLESS = {"with_lifting", "inline_closure_likes", "nopython_rewrites", "ir_legalization"}
_LONG = 50  # blocks of a function: a call costs little beside so much work


def dispatcher(entry: Any, callees: set[Any], announce: Callable[[], object]) -> Any:
    """The compiled form of a kernel, which is kept on disk. It announces any compiling."""
    if vars(config)["DISABLE_JIT"]:
        return entry
    for callee in callees:
        _declare(callee)
    # numba notices edits only to a kernel's own file. Naming the cached code after all the
    # sources that it uses keeps it from going stale when a kernel in another file changes.
    files = sorted({__file__, *(each.__code__.co_filename for each in (entry, *callees))})
    version = crc32(b"".join(Path(file).read_bytes() for file in files))
    twin = FunctionType(entry.__code__, entry.__globals__)
    twin.__qualname__ = name = f"{entry.__name__}_{version:08x}"

    class Pipeline(_Pipeline):
        def compile_extra(self, function: Any) -> Any:
            announce()
            self.state.library = _Whole(self.state.targetctx.codegen(), name)
            self.state.library.enable_object_caching()
            with collecting_seldom():
                return super().compile_extra(function)

    compiled = njit(**_OPTIONS, pipeline_class=Pipeline)(twin)  # type: ignore[call-overload]
    with suppress(RuntimeError):  # no folder is writable, so each process compiles afresh
        compiled._cache = _ForgivingCache(twin)
    return compiled


@cache
def _declare(callee: Any) -> None:
    """Teach numba to call a kernel. A constant argument does not make a type of its own."""

    class Call(AbstractTemplate):
        key = callee

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return _part(callee, tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        part = _part(callee, signature.args)
        context.add_linking_libs([part.library])
        return context.call_internal(builder, part.fndesc, signature, arguments)

    infer_global(callee, types.Function(Call))
    lower_builtin(callee, types.VarArg(types.Any))(call)


@cache
def _part(callee: Any, arguments: tuple[Any, ...]) -> Any:
    """A callee in LLVM's language, for these types."""
    flags: Any = _Flags()
    target, own = cpu_target.target_context, {"nopython": True, "no_cpython_wrapper": True}
    cpu_target.options.parse_as_flags(flags, _OPTIONS | own)
    flags.no_compile, flags.forceinline = True, hasattr(callee, "is_inlined")
    library = _Part(target.codegen(), callee.__name__)
    return compile_extra(_Typing(), target, callee, arguments, None, flags, {}, library, _Pipeline)


class _Flags(Flags):
    def values(self) -> Any:
        """numba compares flags at every operator, and would work out each default each time."""
        return self._values


class _Typing:
    """numba's typing, with a memory: it would look up each `+` anew in each round of inference."""

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        return _resolved(function, tuple(arguments), **dict(keywords))


@cache
def _resolved(function: Any, arguments: Any, /, **keywords: Any) -> Any:
    return cpu_target.typing_context.resolve_function_type(function, arguments, keywords)


class _Part(JITCodeLibrary):
    """Code that is neither optimised nor assembled, but only linked into a `_Whole`."""

    def add_ir_module(self, module: Any) -> None:
        # LLVM would inline whatever is called only once, and one huge function compiles slowly.
        for function in module.functions:
            if len(function.blocks) > _LONG and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def finalize(self) -> None:
        self._finalized = True


class _Whole(JITCodeLibrary):
    """A kernel and its parts. As nothing else calls those, LLVM drops their unused arguments."""

    _optimize_functions = _Part._optimize_functions

    def add_linking_library(self, library: Any) -> None:
        if library not in self._linking_libraries:
            super().add_linking_library(library)
            for below in library._linking_libraries if isinstance(library, _Part) else ():
                self.add_linking_library(below)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        made = self._codegen._module_pass_manager()
        passes, *builder = made if isinstance(made, tuple) else (made,)  # numba 0.61 has none
        passes.run(self._final_module, *builder)


class _Pipeline(Compiler):
    def define_pipelines(self) -> Any:
        (steps,) = super().define_pipelines()
        steps.passes = [each for each in steps.passes if each[0].name() not in _NEEDLESS]
        steps.finalize()
        return [steps]


class _ForgivingCache(FunctionCache):
    """A cache that compiles afresh where its files cannot be read, and does without writing them.

    A full disk or a killed process leaves empty files, and another user's may be out of reach.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # numba would first import all that it can compile, which doubles the wait.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # saving begins by reading the index, which may still be damaged
            super().save_overload(sig, data)
