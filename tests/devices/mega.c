/* An emulated Mega 2560 with a TCA9548A and eight MCP4725s, for the tests to load as a library. */
#include <stdlib.h>
#include <string.h>

#include "avr_eeprom.h"
#include "avr_ioport.h"
#include "avr_twi.h"
#include "avr_uart.h"
#include "sim_avr.h"
#include "sim_elf.h"

enum { PORTS = 8, BUFFER = 1 << 16, TWCR = 0xBC, TWSR = 0xB9, CYCLES_PER_US = 16, EEPROM_WRITE_US = 50000 };

/* The part that Python reads and writes. */
typedef struct {
  int address[PORTS]; /* 0: not fitted */
  int output[PORTS], eeprom[PORTS], eeprom_writes[PORTS];
  int multiplexer;
  int stuck_pulses; /* the bus is held until this many clock pulses have come */
  int write_count, writes[BUFFER]; /* port << 12 | code */
  int sent_count;
  unsigned char sent[BUFFER];
} parts_t;

typedef struct {
  parts_t parts;
  avr_t *avr;
  avr_irq_t *twi_in, *uart_in;
  avr_cycle_count_t busy_until[PORTS];
  int selected, peer, count, addressing;
  unsigned char bytes[3];
} mega_t;

static void set_output(mega_t *m, int port, int code) {
  m->parts.output[port] = code;
  if (m->parts.write_count < BUFFER) m->parts.writes[m->parts.write_count++] = port << 12 | code;
}

static int is_addressed(mega_t *m, int port) { return m->selected >> port & 1 && m->parts.address[port] == m->peer; }

static void dac_write(mega_t *m, int port) {
  unsigned char *b = m->bytes;
  if (m->avr->cycle < m->busy_until[port]) return;
  if (m->count == 2 && b[0] >> 6 == 0) set_output(m, port, (b[0] & 15) << 8 | b[1]);
  if (m->count == 3 && b[0] >> 6 == 1) set_output(m, port, b[1] << 4 | b[2] >> 4);
  if (m->count == 3 && b[0] >> 5 == 3) {
    m->parts.eeprom[port] = m->parts.output[port];
    m->parts.eeprom_writes[port]++;
    m->busy_until[port] = m->avr->cycle + EEPROM_WRITE_US * CYCLES_PER_US;
  }
}

static int dac_read(mega_t *m, int port) {
  int output = m->parts.output[port], eeprom = m->parts.eeprom[port];
  int state[] = {m->avr->cycle < m->busy_until[port] ? 0x40 : 0xC0, output >> 4, output << 4, eeprom >> 8, eeprom};
  return state[m->count++ % 5] & 255;
}

static void on_bus(avr_irq_t *irq, uint32_t value, void *param) {
  mega_t *m = param;
  avr_twi_msg_irq_t event = {.u.v = value};
  int kind = event.u.twi.msg, address = event.u.twi.addr;
  m->addressing = kind & TWI_COND_START && !(address & 1);
  if (kind & TWI_COND_START) m->peer = address >> 1, m->count = 0;
  if (kind & TWI_COND_STOP || !m->parts.multiplexer) return;
  if (kind & TWI_COND_WRITE && m->count < 3) m->bytes[m->count++] = event.u.twi.data;
  int answered = m->peer == m->parts.multiplexer;
  if (answered && kind & TWI_COND_WRITE) m->selected = event.u.twi.data;
  for (int port = 0; port < PORTS; port++) {
    if (!is_addressed(m, port)) continue;
    answered = 1;
    if (kind & TWI_COND_WRITE) dac_write(m, port);
    if (kind & TWI_COND_READ) avr_raise_irq(m->twi_in, avr_twi_irq_msg(TWI_COND_READ, address, dac_read(m, port)));
  }
  if (answered && !(kind & TWI_COND_READ)) avr_raise_irq(m->twi_in, avr_twi_irq_msg(TWI_COND_ACK, address, 1));
}

/* SCL is pin 0 of port D. Driving it low by hand is one pulse. */
static void on_port_direction(avr_irq_t *irq, uint32_t value, void *param) {
  mega_t *m = param;
  if (value & 1 && !(irq->value & 1) && m->parts.stuck_pulses > 0) m->parts.stuck_pulses--;
}

static void on_byte(avr_irq_t *irq, uint32_t value, void *param) {
  parts_t *parts = param;
  if (parts->sent_count < BUFFER) parts->sent[parts->sent_count++] = value;
}

static void never_wait(avr_t *avr, avr_cycle_count_t cycles) {}
static void never_log(avr_t *avr, const int level, const char *format, va_list arguments) {}

void mega_reset(mega_t *m) {
  uint32_t flags = 0;
  avr_reset(m->avr);
  avr_ioctl(m->avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
}

mega_t *mega_open(const char *path) {
  elf_firmware_t firmware = {0};
  avr_global_logger_set(never_log);
  if (elf_read_firmware(path, &firmware)) return NULL;
  mega_t *m = calloc(1, sizeof *m);
  avr_t *avr = m->avr = avr_make_mcu_by_name("atmega2560");
  avr_init(avr);
  firmware.frequency = CYCLES_PER_US * 1000000;
  avr_load_firmware(avr, &firmware);
  avr->sleep = never_wait;
  m->twi_in = avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_INPUT);
  m->uart_in = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT), on_bus, m);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, m);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), IOPORT_IRQ_DIRECTION_ALL),
                          on_port_direction, m);
  mega_reset(m);
  return m;
}

void mega_run(mega_t *m, int microseconds) {
  avr_t *avr = m->avr;
  for (avr_cycle_count_t end = avr->cycle + (avr_cycle_count_t)microseconds * CYCLES_PER_US; avr->cycle < end;) {
    /* On a held bus no transfer ever completes, so its interrupt never comes. */
    if (m->parts.stuck_pulses) avr->data[TWCR] &= ~1;
    if (avr_run(avr) >= cpu_Done) return;
  }
}

/* Bytes arrive at the pace of 115200 baud, whether or not the sketch is reading. */
void mega_receive(mega_t *m, const unsigned char *bytes, int count) {
  avr_cycle_count_t due = m->avr->cycle;
  for (int index = 0; index < count; index++) {
    avr_raise_irq(m->uart_in, bytes[index]);
    due += 87 * CYCLES_PER_US;
    if (due > m->avr->cycle) mega_run(m, (due - m->avr->cycle) / CYCLES_PER_US + 1);
  }
}

/* Send the processor to an endless loop at the top of the flash, as a bug would. */
void mega_hang(mega_t *m) {
  avr_t *avr = m->avr;
  while (avr->state != cpu_Sleeping) avr_run(avr);
  avr->pc = 0x30000;
  memcpy(avr->flash + avr->pc, "\xFF\xCF", 2);
  avr->state = cpu_Running;
}

void mega_spoil_eeprom(mega_t *m, int offset) {
  uint8_t byte = 0x0F;
  avr_eeprom_desc_t where = {.ee = &byte, .offset = offset, .size = 1};
  avr_ioctl(m->avr, AVR_IOCTL_EEPROM_SET, &where);
}

double mega_time_s(mega_t *m) { return m->avr->cycle / (CYCLES_PER_US * 1e6); }
