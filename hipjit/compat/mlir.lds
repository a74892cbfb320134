{
  global: mgpu*;
  local: *;
};
