import pytest

rclpy = pytest.importorskip("rclpy")
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from depth_estimation_ros.ros.parameters import Parameters


@pytest.fixture
def node(ros):
    node = rclpy.create_node("parameters")
    yield node
    node.destroy_node()


def test_a_change_that_another_callback_refuses_is_not_applied(node):
    def refuse_nine(changes):
        return SetParametersResult(successful=all(change.value != 9 for change in changes))

    node.add_on_set_parameters_callback(refuse_nine)  # the earliest callback runs last
    parameters = Parameters(node, lambda: True)
    changes = [
        Parameter("max_range", value=3),
        Parameter("decimation", value=2),
        Parameter("max_range", value=9),
    ]
    assert [result.successful for result in node.set_parameters(changes)] == [True, True, False]
    assert (parameters.current.estimator.max_range, parameters.current.estimator.decimation) == (3, 2)
