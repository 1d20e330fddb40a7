/* The C half: start-up code for the MPS2 board, and one task that calls into Rust. */

#include <stdbool.h>

#include "FreeRTOS.h"
#include "task.h"

uint32_t sum_on_pool(uint32_t last);
void SVCall(void), PendSV(void), SysTick(void);

/* Ends the emulation, through semihosting. */
void finish(bool succeeded)
{
    register uint32_t exit_call __asm__("r0") = 0x18;
    register uint32_t reason __asm__("r1") = succeeded ? 0x20026 : 0x20023;
    __asm__ volatile("bkpt 0xab" ::"r"(exit_call), "r"(reason));
}

void kernel_assertion_failed(unsigned line)
{
    (void)line;
    finish(false);
}

static void application(void *unused)
{
    (void)unused;
    finish(sum_on_pool(100) == 5050);
}

/* The emulator loads the data and clears the rest, so nothing comes before this. */
void reset(void)
{
    static StackType_t stack[512];
    static StaticTask_t control_block;
    xTaskCreateStatic(application, "app", 512, NULL, 2, stack, &control_block);
    vTaskStartScheduler();
}

__attribute__((section(".vectors"))) void (*const vectors[16])(void) = {
    [0] = (void (*)(void))0x20010000, [1] = reset, [11] = SVCall, [14] = PendSV, [15] = SysTick,
};
