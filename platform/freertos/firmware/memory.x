/* Each test has a static pool of its own, so `run` gives the micro:bit this much memory too. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 1M
  RAM   : ORIGIN = 0x20000000, LENGTH = 1M
}
