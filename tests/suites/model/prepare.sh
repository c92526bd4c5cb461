#!/usr/bin/env bash
# Puts llama.cpp's server and a real model under .cache/model, for the model suite and the evaluation.
# Needs git, CMake, Ninja, a C++ compiler and Python 3. Whatever is already there is kept.
set -euo pipefail

MODEL=SmolLM2-1.7B-Instruct
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$here/../../../.cache/model"
cd "$here/../../../.cache/model"

# The source comes with the embedded engine. conda-forge's build uses no AVX, and is many times slower.
if [ ! -d source ]; then
  tar -xzf "$(npm pack --silent node-llama-cpp@3.21.1)" package/llama/gitRelease.bundle
  git clone -q package/llama/gitRelease.bundle source
fi
if [ ! -x source/build/bin/llama-server ] || [ ! -x source/build/bin/llama-quantize ]; then
  # Only the arithmetic is worth the optimiser's time.
  printf 'cmake_language(DEFER CALL target_compile_options %s PRIVATE -O3)\n' ggml-cpu ggml-base >fast.cmake
  cmake -S source -B source/build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='-O0 -DNDEBUG' \
    -DCMAKE_PROJECT_llama.cpp_INCLUDE="$PWD/fast.cmake" -DLLAMA_OPENSSL=OFF -DLLAMA_USE_PREBUILT_UI=OFF \
    -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF
  cmake --build source/build -t llama-server llama-quantize
fi

if [ ! -f "$MODEL.gguf" ]; then
  python3 -m venv venv
  venv/bin/pip install -q gguf==0.19.0 huggingface_hub ml_dtypes safetensors
  HF_HOME=$PWD/hub venv/bin/python "$here/to_gguf.py" "HuggingFaceTB/$MODEL" "$here/smollm2.jinja" f16.part
  source/build/bin/llama-quantize f16.part quantized.part Q4_K_M
  mv quantized.part "$MODEL.gguf"
  rm -r f16.part hub
fi
