"""Sparing a converted transformer the work that its vector does not depend on.

After the last attention, every layer treats each token alone, and most encoders keep only the class token. Dropping
the others there leaves the vector as it is, and saves three quarters of the last block.
"""

from typing import Any

import numpy as np

from dermhouse.embed.openvino_library import openvino

TOKENS = 1  # the axis, in (image, token, channel)
_ELEMENTWISE = {"Add", "Subtract", "Multiply", "Divide", "Gelu", "Relu", "Sigmoid", "Swish", "Tanh"}


def drop_unused_tokens(graph: openvino.Model) -> None:
    """Move each choice of one token back, through the layers that serve nothing else and do not mix tokens."""
    for choice in graph.get_ordered_ops():
        if choice.get_type_name() != "Gather" or not _has_tokens(choice.input_value(0)):
            continue
        token = _constant(choice, 1)
        if not isinstance(token, int) or _constant(choice, 2) not in (TOKENS, [TOKENS]) or choice.get_batch_dims():
            continue
        narrowed, edges = {choice}, [choice.input(0)]
        for node in reversed(graph.get_ordered_ops()):
            if _keeps_tokens_apart(node) and all(use.get_node() in narrowed for use in node.output(0).target_inputs):
                narrowed.add(node)
                edges += node.inputs()
        for edge in edges:
            source = edge.get_source_output()
            if source.get_node() not in narrowed and _has_tokens(source):
                edge.replace_source_output(openvino.opset8.gather(source, [token], TOKENS).output(0))
        choice.input(1).replace_source_output(openvino.opset8.constant(0, np.int64).output(0))
        graph.validate_nodes_and_infer_types()


def _keeps_tokens_apart(node: openvino.Node) -> bool:
    if len(node.outputs()) != 1 or not _has_tokens(node.output(0)):
        return False
    match node.get_type_name():
        case "MatMul":
            return len(node.get_input_partial_shape(1)) == 2 and not node.get_transpose_a()
        case "MVN":  # layer normalisation
            return _constant(node, 1) in ([-1], [2])
        case kind:  # an operand of two dimensions would be broadcast as (token, channel)
            return kind in _ELEMENTWISE and all(len(each.get_partial_shape()) != 2 for each in node.inputs())


def _has_tokens(value: openvino.Output) -> bool:
    shape = value.get_partial_shape()
    return bool(shape.is_static and len(shape) == 3 and shape[TOKENS].get_length() > 1)


def _constant(node: openvino.Node, place: int) -> Any:
    source = node.input_value(place).get_node()
    return source.get_data().tolist() if source.get_type_name() == "Constant" else None
