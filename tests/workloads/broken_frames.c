/* broken_frames missing|invalid|frameless: spends half its time under an x86-64 function whose
 * unwind information is missing or holds an unknown opcode, and half under a sound one. */
#include "workload.h"

/* Calls its argument. It clears the frame pointer, so that no walker can get past by that. */
#define RELAY_BODY "push %rbp\n xor %ebp, %ebp\n call *%rdi\n pop %rbp\n ret\n"

void relay_missing(void (*function)(void));
void relay_invalid(void (*function)(void));

__asm__(".pushsection .text\n"
        ".globl relay_missing, relay_invalid\n"
        ".type relay_missing, @function\n"
        "relay_missing:\n" RELAY_BODY ".size relay_missing, . - relay_missing\n"
        ".type relay_invalid, @function\n"
        "relay_invalid:\n"
        ".cfi_startproc\n"
        ".cfi_escape 0x26\n" RELAY_BODY ".cfi_endproc\n"
        ".size relay_invalid, . - relay_invalid\n"
        ".popsection\n");

/* This one leaves its caller's frame pointer in place, and follows a function that has a frame and
 * does not return. */
void relay_frameless(void (*function)(void));

__asm__(".pushsection .text\n"
        "push %rbp\n mov %rsp, %rbp\n call abort@PLT\n"
        ".globl relay_frameless\n"
        ".type relay_frameless, @function\n"
        "relay_frameless:\n"
        "sub $8, %rsp\n call *%rdi\n add $8, %rsp\n ret\n"
        ".size relay_frameless, . - relay_frameless\n"
        ".popsection\n");

FRAME static void beyond_relay(void)
{
    spin(0.25);
}

FRAME static void sound(void)
{
    spin(0.25);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    if (strcmp(argv[1], "missing") == 0)
        relay_missing(beyond_relay);
    else if (strcmp(argv[1], "frameless") == 0)
        relay_frameless(beyond_relay);
    else
        relay_invalid(beyond_relay);
    sound();
    return 0;
}
