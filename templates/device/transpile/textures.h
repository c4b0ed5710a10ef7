// Textures and surfaces in software, over plain memory. An original that runs on an NVIDIA GPU has the real ones.
#pragma once
#ifndef TRANSPILE_ON_NVIDIA
#include <transpile/textures/fetch.h>
#include <transpile/textures/surfaces.h>
#endif
