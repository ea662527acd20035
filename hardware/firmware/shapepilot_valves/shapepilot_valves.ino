// shapepilot's valve firmware, for an Arduino Mega 2560. The manual's page "Firmware" gives the protocol.
// It distrusts the host: the outputs are zero unless it is armed, spoken to, and asked for no more than its limit.
#include <EEPROM.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "dacs.h"
#include "frames.h"

const uint16_t VERSION = 1;
const uint16_t SILENCE_MS = 500;
const uint16_t ZERO_EVERY_MS = 100;
const uint8_t MAX_SEQUENCE_GAP = 16;
const uint32_t WATCHDOG_MARK = 0x5AFE57A7;

// Every state but the first is a reason for the outputs being zero.
enum State { ARMED, STARTED, DISARMED, SILENCE, WATCHDOG, OVER_LIMIT, NO_DAC, BUS_STUCK, NO_MULTIPLEXER, REFUSED };

struct StoredLimits {
  uint16_t codes[PORTS];
  uint32_t crc;
};

Dacs dacs;
FrameReader reader;
StoredLimits stored;
uint16_t limits[PORTS];  // of this arming
State state = STARTED;
uint8_t faultyPort, channels, sequence;
uint32_t heardMs, zeroedMs;
volatile uint32_t restartMark __attribute__((section(".noinit")));

// Older bootloaders loop for ever after a watchdog reset, so this restarts the sketch without one.
ISR(WDT_vect) {
  restartMark = WATCHDOG_MARK;
  TWCR = 0;
  UCSR0B = 0;
  asm volatile("jmp 0");
}

// The reset behind the interrupt comes only if the sketch hangs with interrupts off.
void startWatchdog() {
  noInterrupts();
  wdt_reset();
  MCUSR = 0;
  WDTCSR = _BV(WDCE) | _BV(WDE);
  WDTCSR = _BV(WDIE) | _BV(WDE) | _BV(WDP2);  // 250 ms
  interrupts();
}

void loadLimits() {
  EEPROM.get(0, stored);
  if (stored.crc != crc32(stored.codes, sizeof stored.codes)) memset(stored.codes, 0, sizeof stored.codes);
}

void vent(uint8_t reason, uint8_t port) {
  state = State(reason);
  faultyPort = port;
  dacs.zero();
  zeroedMs = millis();
}

void ventForBus(uint8_t port) {
  vent(dacs.stuck ? BUS_STUCK : dacs.hasMultiplexer() ? NO_DAC : NO_MULTIPLEXER, port);
  if (state == NO_DAC && !dacs.hasMultiplexer()) state = NO_MULTIPLEXER;
}

void arm(const Frame &frame, const uint16_t *ceilings) {
  vent(DISARMED, 0);
  if (frame.numbers[1] < 1 || frame.numbers[1] > PORTS) return vent(REFUSED, 0);
  channels = frame.numbers[1];
  for (uint8_t port = 0; port < channels; port++) {
    if (!(dacs.ready & bit(port))) return ventForBus(port);
    limits[port] = min(ceilings[port], FULL_SCALE);
  }
  state = ARMED;
  sequence = frame.numbers[0];
  heardMs = millis();
}

// Arming under a limit that is forgotten on disarming, for checking the outputs with a meter.
void armForTrial(const Frame &frame) {
  uint16_t ceilings[PORTS];
  for (uint16_t &each : ceilings) each = frame.numbers[2];
  arm(frame, ceilings);
}

// Every channel is written every time, since a DAC that browns out forgets its value.
void setOutputs(const Frame &frame) {
  const uint16_t *codes = frame.numbers + 1;
  if (frame.count != 1 + channels) return vent(REFUSED, 0);
  for (uint8_t port = 0; port < channels; port++)
    if (codes[port] > limits[port]) return vent(OVER_LIMIT, port);
  for (uint8_t port = 0; port < channels; port++)
    if (!dacs.write(port, codes[port])) return ventForBus(port);
  sequence = frame.numbers[0];
  heardMs = millis();
}

void storeLimits(const Frame &frame) {
  vent(DISARMED, 0);
  memcpy(stored.codes, frame.numbers + 1, sizeof stored.codes);
  stored.crc = crc32(stored.codes, sizeof stored.codes);
  EEPROM.put(0, stored);
  loadLimits();
}

void answer(const Frame &request) {
  Frame reply = {char(toLowerCase(request.kind)), 4, {request.numbers[0], state, faultyPort, dacs.unzeroed}};
  if (request.kind == 'H' || request.kind == 'L') {
    reply.numbers[reply.count++] = VERSION;
    reply.numbers[reply.count++] = dacs.ready;
    for (uint16_t code : stored.codes) reply.numbers[reply.count++] = code;
  }
  sendFrame(reply);
}

void obey(const Frame &frame) {
  if (frame.kind == 'S') {
    const uint8_t gap = frame.numbers[0] - sequence;
    if (state == ARMED && (gap == 0 || gap > MAX_SEQUENCE_GAP)) return;  // an old frame
    if (state == ARMED) setOutputs(frame);
  } else if (frame.kind == 'A' && frame.count == 2) {
    arm(frame, stored.codes);
  } else if (frame.kind == 'T' && frame.count == 3) {
    armForTrial(frame);
  } else if (frame.kind == 'L' && frame.count == 1 + PORTS) {
    storeLimits(frame);
  } else {
    vent(frame.kind == 'H' || frame.kind == 'D' ? DISARMED : REFUSED, 0);
  }
  answer(frame);
}

void setup() {
  startWatchdog();
  dacs.begin();
  vent(restartMark == WATCHDOG_MARK ? WATCHDOG : STARTED, 0);  // a reset leaves the DACs as they were
  restartMark = 0;
  loadLimits();
  pinMode(LED_BUILTIN, OUTPUT);
  Serial.begin(115200);
}

void loop() {
  wdt_reset();
  if (state == ARMED && millis() - heardMs >= SILENCE_MS) vent(SILENCE, 0);
  if (state != ARMED && millis() - zeroedMs >= ZERO_EVERY_MS) vent(state, faultyPort);
  digitalWrite(LED_BUILTIN, state == ARMED);
  Frame frame;
  if (!Serial.available()) {
    sleep_mode();  // until the next byte or millisecond
  } else if (reader.take(Serial.read(), frame)) {
    obey(frame);
  }
}
