#pragma once
struct Node { int kind; float weight; };
struct Params { int n; float scale; const float* offsets; };
