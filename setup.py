"""The spanzoo distribution. BUILD_NOTES.md gives the reason for each version range."""

from pathlib import Path

from setuptools import find_packages, setup

PACKAGES = ("data_pipeline", "explorer", "export", "layers", "models")
TENSORFLOW = ">=2.22,<2.23"

setup(
    name="spanzoo",
    version="0.1.0",
    description="BiDAF and MPCM for extractive question answering, fast on a CPU, in TensorFlow and Keras",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license_expression="Apache-2.0 AND CC-BY-SA-4.0",
    python_requires=">=3.14",
    packages=find_packages(include=[pattern for name in PACKAGES for pattern in (name, f"{name}.*")]),
    package_data={"models": ["pretrained/*.md", "pretrained/*/*"], "explorer": ["static/*", "templates/*"]},
    install_requires=[
        f"tensorflow{TENSORFLOW}",
        f"tensorflow-text{TENSORFLOW}",
        "keras>=3.16,<4",
        "absl-py>=2.5",
        "filelock>=4.7",
        "flask>=3.1",
        "huggingface_hub>=2.10",
        "jinja2>=3.1",
        "matplotlib>=3.11",
        "nltk>=3.10",
        "numpy>=2.5,<2.6",
        "plotly>=7.3,<8",
        "pyarrow>=27",
        "requests>=2.34",
        "safetensors>=0.8",
        "tensorboard>=2.22",
        "tensorflow-serving-api>=2.21,<3",
        "tqdm>=4.70",
        "waitress>=3.1",
        "werkzeug>=3.1",
    ],
    extras_require={
        "gpu": [f"tensorflow[and-cuda]{TENSORFLOW}"],
        "teacher": ["torch>=2.16", "transformers>=5.27"],
        "benchmarks": ["onnx", "onnxruntime", "torch", "transformers"],
        "dev": [
            "httpcore2<2.19",
            "hypothesis",
            "mypy",
            "playwright",
            "pytest",
            "pytest-xdist",
            "ruff",
            "setuptools>=77",
        ],
    },
    classifiers=[
        "Natural Language :: English",
        "Operating System :: MacOS",
        "Operating System :: POSIX :: Linux",
        "Programming Language :: Python :: 3.14",
        "Topic :: Scientific/Engineering :: Artificial Intelligence",
    ],
)
