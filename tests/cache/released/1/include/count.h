constexpr int kCount = 16;
