/* Macros, repetitions, conditions and expressions,
   as hand-written kernels use them. */
.set v_acc, 8                   ; a comment
.equ s_ptr, 4                   // another
# and a third
stride = 4 * (1 << 4) + 1 | 2

.macro load_row dst:req, row=0, flags:vararg
    global_load_dwordx2 v[\dst:\dst+1], v0, s[s_ptr:s_ptr+1] offset:\row*stride \flags
.endm

.macro countdown n
    .if \n == 0
        .exitm
    .endif
    s_nop \n
    countdown (\n - 1)
.endm

.macro spin reg, op
.Lspin\@:
    s_\op\()_u32 \reg, \reg, 1
    s_cbranch_scc0 .Lspin\@
.endm

    .text
    .globl handwritten
    .p2align 8
    .type handwritten,@function
handwritten:
    s_load_dwordx2 s[s_ptr:s_ptr+1], s[0:1], 0
    s_waitcnt vmcnt(0) & lgkmcnt(stride - stride)
    load_row v_acc
    load_row v_acc + 2, 3, sc0 nt
    load_row row=2, dst=v_acc+4
    countdown 3
    spin s8 add
    spin s9, sub
    i = 0
    .rept 4
        .if i % 2
            v_add_f32 v[v_acc + i], -v[v_acc + i], |v1| clamp
        .elseif i > 0 && i < 3
            v_mov_b32 v[v_acc + i], v1 row_shr:i
        .else
            v_mul_f32 v[v_acc + i], -2.5, v1
        .endif
        .set i, i + 1
    .endr
    .irp r, 1, 2, 3
        .irpc k, 01
            v_accvgpr_write a\r\k, \k
        .endr
    .endr
    .ifdef missing
        not even an instruction
    .endif
    .ifnc left, right
        v_add_u32 v2, v2, v3 src0_sel:WORD_1
    .endif
1:  s_cbranch_execz 1f
    s_mov_b32 s10, later * 2 - 1
    s_add_i32 s13, end, 4
    s_branch 1b
1:  v_mfma_f32_16x16x16f16 a[0:3], v[2:3], v[4:5], 0
    s_mov_b32 s11, end - handwritten
    s_getreg_b32 s12, hwreg(HW_REG_XCC_ID, 0, 4)
    v_cmp_lt_u32 vcc, 'A', v0
    v_cndmask_b32 v1, 0, v1, vcc
    s_load_dwordx2 [s14, s15], s[0:1], s3 offset:0
    .p2align 4
    .long 0xbf800001
    .fill 2, 4, 0xbf800002
    s_endpgm
end:
    .size handwritten, . - handwritten
.set later, 1000

    .rodata
table:
    .byte 1, -2, 0b11, 017
    .short 0x1234
    .p2align 2
    .float 1.5, -2
    .asciz "a\tb\101\x42; //"
    .balign 8, 0xee
    .quad end - handwritten, ~0 >> 60, 7 / 2, 1 < 2
    .p2align 6
    .amdhsa_kernel handwritten
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_kernarg_size 8
        .amdhsa_next_free_vgpr 48
        .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
        .amdhsa_accum_offset (.amdgcn.next_free_vgpr + 3) & ~3
    .end_amdhsa_kernel
