// Copies one double for each thread: the shortest streaming kernel, so starting and ending waves weighs most.
extern "C" __attribute__((global)) void copy(const double* in, double* out, int n) {
  int i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
  if (i < n) out[i] = in[i];
}
