"""An ONNX graph, written one operator at a time. Only this module uses the `onnx` package."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, TypeAlias, final

import numpy as np

from funtree.errors import missing_extra

Tensor: TypeAlias = str  # its name in the graph
Shape: TypeAlias = Sequence[int | str]

_ML = "ai.onnx.ml"
_OPSETS = {"": 20, _ML: 4}  # the first with regular expressions, and with doubles for keys
_IR_VERSION = 9


@final
class Graph:
    """A graph whose own names keep clear of the `reserved` ones."""

    def __init__(self, reserved: Iterable[str]) -> None:
        try:
            from onnx import helper, numpy_helper
        except ImportError:
            raise missing_extra("exporting to ONNX", "onnx") from None
        self._helper, self._tensor = helper, numpy_helper.from_array
        self._reserved = set(reserved)
        self._names = (name for n in count() if (name := f"_{n}") not in self._reserved)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> Tensor:
        """The result of an operator. An operand that is no `Tensor` becomes a constant."""
        return self.results(1, operator, *operands, **attributes)[0]

    def results(self, number: int, operator: str, *operands: Any, **attributes: Any) -> list[str]:
        """The first results of an operator that has several."""
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        results = [next(self._names) for _ in range(number)]
        self._nodes.append(self._helper.make_node(operator, names, results, **attributes))
        return results

    def constant(self, values: Any) -> Tensor:
        name = next(self._names)
        self._constants.append(self._tensor(np.asarray(values), name))
        return name

    def cast(self, tensor: Tensor, dtype: type) -> Tensor:
        return self("Cast", tensor, to=self._type(dtype))

    def stack(self, vectors: Iterable[Tensor]) -> Tensor:
        """The matrix that has these rows."""
        return self("Concat", *(self("Unsqueeze", each, [0]) for each in vectors), axis=0)

    def look_up(self, tensor: Tensor, keys: Any, values: Any, default: float) -> Tensor:
        """The value of each element that is one of the keys, by a hash table."""
        arrays = {"keys": keys, "values": values, "default": np.array([default], values.dtype)}
        tables = {f"{name}_tensor": self._tensor(array) for name, array in arrays.items()}
        return self("LabelEncoder", tensor, domain=_ML, **tables)

    def iterate(self, step: Callable[[Tensor], Tensor], start: Tensor, times: int) -> Tensor:
        """A row of integers, as a matrix, after so many steps."""
        outer, self._nodes = self._nodes, []
        turn, going, before = (next(self._names) for _ in range(3))
        declared, row = self._declared, (1, "rows")
        inputs = [declared(turn, np.int64, []), declared(going, bool, [])]
        inputs.append(declared(before, np.int64, row))
        outputs = [declared(self("Identity", going), bool, [])]
        outputs.append(declared(step(before), np.int64, row))
        body, self._nodes = self._helper.make_graph(self._nodes, "step", inputs, outputs), outer
        return self("Loop", times, True, start, body=body)

    def input(self, name: str, dtype: type, meaning: str) -> Tensor:
        self._inputs.append(self._declared(name, dtype, ["rows"], meaning))
        return name

    def output(self, name: str, meaning: str, tensor: Tensor, dtype: Any, *width: int) -> None:
        """Give out a tensor. If its name is reserved, it gets another."""
        while name in self._reserved:
            name = f"output_{name}"
        self._nodes.append(self._helper.make_node("Identity", [tensor], [name]))
        self._outputs.append(self._declared(name, dtype, ["rows", *width], meaning))

    def serialised(self, title: str, metadata: Mapping[str, str]) -> bytes:
        """The model's file. Its description repeats the meanings, which onnxruntime hides."""
        lines = [title]
        for role, declared in ("Input", self._inputs), ("Output", self._outputs):
            lines += [f"{role} {each.name!r}: {each.doc_string}" for each in declared]
        helper = self._helper
        graph = helper.make_graph(self._nodes, "tree", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="funtree"
        )
        model.doc_string = "\n".join(lines)
        helper.set_model_props(model, dict(metadata))
        return bytes(model.SerializeToString())

    def _declared(self, name: str, dtype: Any, shape: Shape, meaning: str = "") -> Any:
        return self._helper.make_tensor_value_info(name, self._type(dtype), shape, meaning)

    def _type(self, dtype: Any) -> int:
        return int(self._helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
