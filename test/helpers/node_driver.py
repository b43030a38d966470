"""Drives the installed node as a robot's other nodes would."""

import array
import time

import numpy as np
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_msgs.msg import Bool
from support import BIN, with_noise

from depth_estimation_ros.messages.builders import seconds
from depth_estimation_ros.tools.harness.client import Client


def to_image(fields, header):
    return Image(header=header, **(vars(fields) | {"data": array.array("B", fields.data)}))


def floats(message):
    return np.frombuffer(message.data, np.float32).reshape(message.height, message.width, -1).squeeze()


class Driver(Client):
    def __init__(self):
        super().__init__(history=20)

    def run(self, *topics, arguments=(), command=(str(BIN / "mono_depth_node"),), **parameters):
        self.start_node(parameters, arguments, command)
        self.listen(*topics)

    def listen(self, *topics):
        self.topics = topics or ("depth/image",)
        for topic in self.topics:
            self.subscribe(topic)

    def answer(self, image, camera):
        return self.exchange(lambda: self.send_frame(image, camera)[0], self.topics)

    def send_live(self, photo):
        """With one noisy pixel, since a camera that repeats its bytes counts as frozen."""
        return self.send_frame(with_noise(photo.image), photo.camera)[0]

    def stop_turns(self, value, send=lambda: None, within=30):
        """Sends frames until depth/stop has this value. The default time is for a node that is starting."""
        self.subscribe("depth/stop", Bool)
        self.spin_for(0.02)
        self.received["depth/stop"].clear()
        signals, deadline = self.received["depth/stop"], time.monotonic() + within
        while time.monotonic() < deadline:
            send()
            if self.spin_until(lambda: signals and signals[-1].data == value, 0.08):
                return
        raise AssertionError(f"depth/stop did not turn {value} within {within} s.\n{self.log}")

    def answer_to(self, build):
        """`build` makes a frame's messages from a header, by topic."""

        def send():
            header = self.header()
            for topic, message in build(header).items():
                self.publish(topic, message)
                self.spin_for(0.02)  # topics are not ordered among themselves
            return seconds(header.stamp)

        return self.exchange(send, self.topics)

    def status(self, text, send=lambda: None):
        return self.next_diagnostics(send, text)

    def call(self, kind, name, request):
        service = self.node.create_client(kind, f"mono_depth/{name}")
        assert service.wait_for_service(30), self.log
        self.spin_for(0.2)  # the reply's path is discovered a moment after the request's
        future = service.call_async(request)
        assert self.spin_until(future.done, 20), self.log
        self.node.destroy_client(service)
        return future.result()

    def set(self, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        return self.call(SetParametersAtomically, "set_parameters_atomically", request).result

    def transition(self, number):
        request = ChangeState.Request()
        request.transition.id = number
        return self.call(ChangeState, "change_state", request).success

    def stays_silent(self, send):
        stamps = []
        for _ in range(5):
            stamps.append(send())
            self.spin_for(0.15)
        return not any(stamp in self.arrivals[topic] for topic in self.topics for stamp in stamps)
