.text
.globl k
.p2align 8
.type k,@function
k:
s_load_dwordx2 s[2:3], s[0:1], 0
v_lshlrev_b32 v1, 2, v0
global_store_dword v1, v0, s[2:3]
s_waitcnt 0
global_store_dword v1, v0, s[2:3] offset:4
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_kernarg_size 8
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr 8
.amdhsa_accum_offset 4
.end_amdhsa_kernel
