name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # Torch for the CPU: the default build brings several gigabytes of CUDA.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  # Both distributions hold numpy below the version whose stubs we check against.
  types:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test.sh test/test_project.py

  suite:
    name: ${{ matrix.distro }} on ${{ matrix.architecture }}
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
        architecture: [amd64, arm64]
    runs-on: ${{ matrix.architecture == 'arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    timeout-minutes: 45
    container:
      image: ros:${{ matrix.distro }}
      options: --shm-size=1g
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
    steps:
      - uses: actions/checkout@v4
      - name: Install the system's packages
        run: |
          apt-get update
          apt-get install -y --no-install-recommends gcc python3-venv sweethome3d-furniture
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths . --ignore-src -y
      - name: Lint and test
        env:
          # The RGB-D sets are not in the repository, so the tests that read them skip here.
          CI: ""
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          scripts/test.sh
          # Without any of these, the launch, TF and interop tests would have skipped.
          .venv/bin/python -c 'import colcon_ros, cv_bridge, launch_ros, sensor_msgs_py, tf2_ros'
