# A 32-bit x86 program that needs no C library. It reads large blocks from its standard input, which
# is to be /dev/zero, and exits with 1 if a read comes short.
        .set BLOCK, 8 << 20
        .lcomm room, BLOCK
        .globl _start
_start: mov $500, %esi
next:   mov $3, %eax            # read(0, room, BLOCK)
        xor %ebx, %ebx
        mov $room, %ecx
        mov $BLOCK, %edx
        int $0x80
        cmp $BLOCK, %eax
        setne %bl
        jne done
        mov $1000000, %ecx
work:   dec %ecx
        jnz work
        dec %esi
        jnz next
done:   mov $1, %eax            # exit(%ebx)
        int $0x80
