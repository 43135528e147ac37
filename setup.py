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
    python_requires=">=3.11",
    packages=find_packages(include=[pattern for name in PACKAGES for pattern in (name, f"{name}.*")]),
    package_data={"models": ["pretrained/*.md", "pretrained/*/*"], "explorer": ["static/*", "templates/*"]},
    install_requires=[
        f"tensorflow{TENSORFLOW}",
        f"tensorflow-text{TENSORFLOW}",
        "keras>=3.16,<4",
        "absl-py>=2",
        "filelock>=3.14",
        "flask>=3.1",
        "huggingface_hub>=1",
        "jinja2>=3.1",
        "matplotlib>=3.8",
        "nltk>=3.9",
        "numpy>=1.26",
        "plotly>=7,<8",
        "pyarrow>=16",
        "requests>=2.32",
        "safetensors>=0.5",
        "tensorboard>=2.20",
        "tensorflow-serving-api>=2.21,<3",
        "tqdm>=4.66",
        "waitress>=3",
        "werkzeug>=3.1",
    ],
    extras_require={
        "gpu": [f"tensorflow[and-cuda]{TENSORFLOW}"],
        "teacher": ["torch", "transformers>=5"],
        "benchmarks": ["onnx", "onnxruntime", "torch", "transformers"],
        "dev": ["hypothesis", "mypy", "playwright", "pytest", "pytest-xdist", "ruff", "setuptools>=77"],
    },
    classifiers=[
        "Natural Language :: English",
        "Operating System :: MacOS",
        "Operating System :: POSIX :: Linux",
        "Programming Language :: Python :: 3",
        "Topic :: Scientific/Engineering :: Artificial Intelligence",
    ],
)
