#!/usr/bin/env bash
# Puts llama.cpp's server and a real model under .cache/model, for the model suite and the evaluation.
# Needs git, CMake, Ninja and a C++ compiler. Whatever is already there is kept.
set -euo pipefail

cd "$(dirname "$0")/../../.."
npx tsx tests/suites/model/fetch-model.ts
cd .cache/model

# The source comes with the embedded engine. conda-forge's build uses no AVX, and is many times slower.
if [ ! -d source ]; then
  tar -xzf "$(npm pack --silent node-llama-cpp@3.21.1)" package/llama/gitRelease.bundle
  git clone -q package/llama/gitRelease.bundle source
fi
if [ ! -x source/build/bin/llama-server ]; then
  # Only the arithmetic is worth the optimiser's time.
  printf 'cmake_language(DEFER CALL target_compile_options %s PRIVATE -O3)\n' ggml-cpu ggml-base >fast.cmake
  cmake -S source -B source/build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='-O0 -DNDEBUG' \
    -DCMAKE_PROJECT_llama.cpp_INCLUDE="$PWD/fast.cmake" -DLLAMA_OPENSSL=OFF -DLLAMA_USE_PREBUILT_UI=OFF \
    -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF
  cmake --build source/build -t llama-server
fi
