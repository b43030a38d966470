"""The ament_python package. colcon and pip both build from this file."""

from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "depth_estimation_ros"
TRAINING = "depth_estimation_training"
# With --symlink-install, colcon runs this file again in a folder of links. That folder has the
# training package under its installed name, and of other files only the data files.
TRAINING_FOLDER = "training" if Path("training").is_dir() else TRAINING
REQUIREMENTS = "requirements/robot.txt"
BAGS = ["av>=14", "rosbags>=0.11.9,<0.12"]

setup(
    name=PACKAGE,
    version="0.1.0",
    description="Metric depth and point clouds from one ordinary camera, for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[
        *find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
        TRAINING,
        *(f"{TRAINING}.{name}" for name in find_packages(TRAINING_FOLDER)),
    ],
    package_dir={TRAINING: TRAINING_FOLDER},
    package_data={PACKAGE: ["models/*.onnx", "ros/*.xml", "py.typed"], TRAINING: ["recipes/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml", REQUIREMENTS]),
        (f"share/{PACKAGE}/launch", glob("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", glob("config/*.*")),
        # Where `ros2 run` looks. The executables themselves go on PATH.
        (f"lib/{PACKAGE}", glob("scripts/libexec/*")),
    ],
    install_requires=Path(REQUIREMENTS).read_text().splitlines(),
    extras_require={
        # Not a plain requirement: a ROS system has its own OpenCV, which pip must not replace.
        "opencv": ["opencv-python-headless>=4.5"],
        "onnxruntime": ["onnxruntime>=1.17"],
        # TensorRT itself comes from JetPack, or from NVIDIA for a desktop.
        "tensorrt": ["cuda-bindings>=12.8"],
        "bags": BAGS,
        "heic": ["pillow-heif>=1.0"],
        "demo": ["scikit-image>=0.19"],
        "train": [
            "torch>=2.9",
            "h5py",
            "huggingface_hub",
            "matplotlib",
            "onnxruntime>=1.17",
            "onnxscript",
            "pillow>=9.1",  # Humble's 9.0 breaks the import of transformers
            "pydantic>=2.7",
            *BAGS,
            "safetensors",
            "scipy",
            "tensorboard",
            "transformers",
        ],
        "render": ["embreex>=4.4"],
        "test": [
            "hypothesis",
            "import-linter>=2.18; python_version >= '3.11'",
            "mypy>=1.10",
            "pytest>=8",
            "pytest-xdist",
            "ruff",
            "types-PyYAML",
            "types-protobuf",
            "tensorrt-rtx==1.7.1.116; platform_machine == 'x86_64'",
        ],
    },
    entry_points={
        "console_scripts": [
            f"mono_depth_node = {PACKAGE}.ros.main:main",
            f"mono_depth_view = {PACKAGE}.ros.main:view",
            f"mono_depth_gate = {PACKAGE}.ros.main:gate",
            f"mono-depth = {PACKAGE}.cli.main:main",
        ]
    },
    zip_safe=False,
)
