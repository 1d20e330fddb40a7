# Links crewpool into firmware that a C build system owns.
#
#     make KERNEL=path/to/FreeRTOS-Kernel

CARGO_TARGET_DIR ?= ../target
OUT := $(CARGO_TARGET_DIR)/thumbv7m-none-eabi/release

PORT := $(KERNEL)/portable/GCC/ARM_CM3
SOURCES := main.c ../shim/crewpool_freertos.c $(KERNEL)/tasks.c $(KERNEL)/list.c $(PORT)/port.c
CFLAGS := -mcpu=cortex-m3 -Os -Wall -Wextra -Werror -ffunction-sections -I../example -I$(KERNEL)/include -I$(PORT)
LDFLAGS := -nostdlib -Wl,--gc-sections,--entry=reset,--undefined=vectors,-z,noexecstack \
	-Wl,--section-start=.vectors=0,-Tdata=0x20000000

.PHONY: firmware
firmware:
	cargo build --quiet --release --target thumbv7m-none-eabi
	arm-none-eabi-gcc $(CFLAGS) $(LDFLAGS) $(SOURCES) $(OUT)/libc_project.a -o $(OUT)/c-project
