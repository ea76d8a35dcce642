"""A stand-in for the CUDA driver, under the real numba-cuda.

Typing, lowering, the compile to PTX and the packing of arguments are numba-cuda's own. The LLVM
code that it handed to NVVM is then compiled for this CPU, and called once for each thread.
"""

import ctypes
import re
from contextlib import nullcontext
from itertools import product
from types import SimpleNamespace
from unittest.mock import Mock

from llvmlite import binding as llvm
from numba.cuda import codegen, cuda_paths, dispatcher
from numba.cuda.cudadrv import devices, nvrtc, runtime

H100 = 9, 0

_SUPPORT = """
@block = global i32 0
@thread = global i32 0
define i32 @read.ctaid.x() { %value = load i32, ptr @block  ret i32 %value }
define i32 @read.tid.x() { %value = load i32, ptr @thread  ret i32 %value }
"""


class HostKernel:
    def __init__(self, library):
        self.ptx = library.get_asm_str()
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(opt=1)
        module = llvm.parse_assembly(_SUPPORT)
        for text in library.llvm_strs:
            module.link_in(llvm.parse_assembly(_for_the_host(text)))
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        self._call = ctypes.CFUNCTYPE(None)(self._engine.get_function_address(library._entry_name))
        self._block, self._thread = (
            ctypes.c_int32.from_address(self._engine.get_global_value_address(name))
            for name in ("block", "thread")
        )

    def run_thread(self, block, thread, arguments):
        self._block.value, self._thread.value = block, thread
        self._call(*arguments)


def _for_the_host(text):
    """The special registers become variables, and libdevice becomes the C library."""
    text = re.sub(r"^target .*$", "", text, flags=re.MULTILINE)
    text = re.sub(r'call i32 @"llvm[.\w]+\.[yz]"\(\)', "add i32 0, 0", text)
    return text.replace("llvm.nvvm.read.ptx.sreg", "read").replace("__nv_", "")


class Driver:
    """`kernels` holds every kernel that was launched, by name."""

    def __init__(self):
        self.kernels = {}

    def install(self, patch):
        context = SimpleNamespace(device=SimpleNamespace(compute_capability=H100, id=0))
        patch.setattr(devices._runtime, "ensure_context", nullcontext)
        patch.setattr(devices._runtime, "get_or_create_context", lambda number: context)
        patch.setattr(runtime.runtime, "get_version", lambda: (0, 0))
        # The C++ compiler is a large download, and all that is asked of it is which cards it knows.
        patch.setattr(cuda_paths, "_get_nvrtc_path", lambda: None)
        patch.setattr(
            nvrtc, "get_arch_option", lambda major, minor, _="": f"compute_{major}{minor}"
        )
        patch.setattr(codegen.CUDACodeLibrary, "get_cufunc", lambda library: self._load(library))
        patch.setattr(dispatcher, "launch", self._launch)

    def threads(self, blocks, block_size):
        """Backwards, so that no thread can count on an earlier one."""
        return product(reversed(range(blocks)), reversed(range(block_size)))

    def _load(self, library):
        if library._entry_name not in self.kernels:
            self.kernels[library._entry_name] = HostKernel(library)
        return Mock(kernel=self.kernels[library._entry_name])

    def _launch(self, stream, config, kernel, *arguments):
        packed = [ctypes.c_int64(each) if isinstance(each, int) else each for each in arguments]
        for block, thread in self.threads(config.grid[0], config.block[0]):
            kernel.run_thread(block, thread, packed)
