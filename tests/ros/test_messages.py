from dataclasses import asdict

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Twist
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image, LaserScan, PointCloud2, PointField

import logic_vla.msg as msg
from logic_vla import stl
from logic_vla.data.ros_messages import read_image, read_pose
from logic_vla.errors import InputError
from logic_vla.nodes.robot_messages import read_twist, write_pose, write_twist
from logic_vla.nodes.scan_messages import read_scan
from logic_vla.nodes.stack_messages import read_chunk, read_prompt, read_task, write_prompt, write_task
from logic_vla.runtime.chunk import ChunkError
from logic_vla.runtime.prompter import Prompt
from logic_vla.runtime.proposal import Observation
from logic_vla.runtime.scanner import Scanner
from logic_vla.runtime.task import Task

REGIONS = {"table": stl.Box((0.1 + 0.2, -1), (2, 1)), "lamp": stl.Ball((1, 2, 3), np.float32(0.5))}


@pytest.mark.parametrize("dtype", [int, np.float32])
def test_any_kind_of_number_survives_the_wire(dtype):
    sent = serialize_message(write_twist(np.array([1, 2, 3, 4], dtype)))
    assert read_twist(deserialize_message(sent, Twist)).tolist() == [1, 2, 3, 4]


def test_reads_each_type_of_pose():
    odometry = write_pose(np.array([1, 2, 3, -2.5]), Time())
    for message in odometry, PoseStamped(pose=odometry.pose.pose), PoseWithCovarianceStamped(pose=odometry.pose):
        assert write_pose(np.array([1, 2, 3, -2.5]), Time(), type(message).__name__).pose == message.pose
        np.testing.assert_allclose(read_pose(message), [1, 2, 3, -2.5])


@pytest.mark.parametrize(
    "task", [None, Task("a", "go", None, 30, 0.1), Task("a", "go", "x>0", 9, 1, False, (1, 2, 3, 4), 0, REGIONS)]
)
def test_a_task_survives_the_wire(task):
    assert read_task(deserialize_message(serialize_message(write_task(task, "me", Time())), msg.Task)) == task


@pytest.mark.parametrize("obstacles", [None, np.zeros((0, 3)), np.array([[1, 2, 3.5]])])
def test_a_prompt_survives_the_wire(obstacles):
    observation = Observation(np.ones((2, 2, 3), np.uint8), np.arange(4), 1, "go", "dist(table) > 1", REGIONS)
    task = Task("a", "go", "dist(table) > 1", 9, 0.1, False, regions=REGIONS)
    prompt = Prompt(observation, np.arange(8).reshape(2, 4), 0.25, obstacles)
    sent = serialize_message(write_prompt(task, prompt, Time()))
    read = read_prompt(deserialize_message(sent, msg.Prompt))
    assert read[0] == task
    np.testing.assert_equal(asdict(read[1]), asdict(prompt))


@pytest.mark.parametrize("range_m", [np.nan, 0.0])
def test_a_laser_scan_without_a_measurement_is_not_open_space(range_m):
    with pytest.raises(InputError, match="None of the laser's ranges"):
        read_scan(LaserScan(range_min=0.1, range_max=30.0, ranges=[range_m] * 4))


def test_a_laser_scan_keeps_its_echoes_and_what_is_too_near_to_measure():
    ranges = [2.0, -np.inf, np.inf, np.nan, 0.01, 99.0]
    scan = LaserScan(angle_min=0.0, angle_increment=np.pi / 2, range_min=0.1, range_max=30.0, ranges=ranges)
    np.testing.assert_allclose(Scanner(body_m=0).on_robot(read_scan(scan)), [[2, 0, 0], [0, 0.1, 0]], atol=1e-6)


@pytest.mark.parametrize(("code", "datatype"), [("<f4", PointField.FLOAT32), (">f8", PointField.FLOAT64)])
def test_reads_a_cloud_with_other_fields_and_padded_rows(code, datatype):
    rows = np.arange(18).reshape(2, 9).astype(code)  # two points of (colour, z, y, x), and padding
    size = rows.itemsize
    fields = [PointField(name=name, offset=size * i, datatype=datatype, count=1) for i, name in enumerate("czyx")]
    layout = {"point_step": 4 * size, "row_step": 9 * size, "is_bigendian": code[0] == ">"}
    cloud = PointCloud2(height=2, width=2, fields=fields, data=rows.tobytes(), **layout)
    assert read_scan(cloud).tolist() == [[3, 2, 1], [7, 6, 5], [12, 11, 10], [16, 15, 14]]
    cloud.height = 3
    with pytest.raises(InputError, match="not a cloud of 2x3"):
        read_scan(cloud)
    cloud.fields = fields[:3]
    with pytest.raises(InputError, match="x, y and z"):
        read_scan(cloud)


def test_an_empty_chunk_is_rejected():
    with pytest.raises(ChunkError):
        read_chunk(msg.Chunk(task_id="a", period_s=0.1))


@pytest.mark.parametrize(
    ("encoding", "two_pixels", "rgb"),
    [
        ("rgb8", [255, 0, 0] * 2, [255, 0, 0]),
        ("bgr8", [0, 0, 255] * 2, [255, 0, 0]),
        ("rgba8", [255, 0, 0, 9] * 2, [255, 0, 0]),
        ("bgra8", [0, 0, 255, 9] * 2, [255, 0, 0]),
        ("mono8", [7, 7], [7, 7, 7]),
        ("yuv422", [90, 81, 240, 81], [255, 0, 0]),
        ("yuv422_yuy2", [81, 90, 81, 240], [255, 0, 0]),
    ],
)
def test_reads_images_with_padded_rows(encoding, two_pixels, rgb):
    row = [*two_pixels, 99, 99, 99]
    image = read_image(Image(height=3, width=2, encoding=encoding, step=len(row), data=row * 3))
    np.testing.assert_allclose(image.astype(int), np.broadcast_to(rgb, (3, 2, 3)), atol=2)


@pytest.mark.parametrize(
    "image",
    [
        Image(height=1, width=1, encoding="16UC1", step=2, data=[0, 0]),
        Image(height=2, width=1, encoding="rgb8", step=3, data=[0, 0, 0]),
        Image(height=1, width=2, encoding="rgb8", step=4, data=[0] * 4),
        Image(encoding="rgb8"),
    ],
)
def test_names_an_image_that_it_cannot_read(image):
    with pytest.raises(InputError, match=image.encoding):
        read_image(image)
