// Up to eight MCP4725s, one on each port of a TCA9548A multiplexer.
#pragma once
#include <Arduino.h>
#include <Wire.h>

const uint8_t PORTS = 8;
const uint16_t FULL_SCALE = 4095;

class Dacs {
 public:
  uint8_t ready = 0;        // a bit a port: its DAC answers, and will power up at zero
  uint8_t unzeroed = 0xFF;  // a bit a port: no DAC there has taken a zero since the start, or since its last value
  bool stuck = false;       // the bus timed out and has not worked since

  bool hasMultiplexer() const { return multiplexer; }

  // A slave that was cut off in mid-byte holds SDA low until it has been clocked out.
  void begin() {
    Wire.end();
    pinMode(SDA, INPUT_PULLUP);
    for (uint8_t pulse = 0; pulse < 9; pulse++) pullLow(SCL);
    pullLow(SDA);  // a start and a stop
    Wire.begin();
    Wire.setWireTimeout(BUS_TIMEOUT_US, true);
    stuck = false;
  }

  bool write(uint8_t port, uint16_t code) {
    if (code) unzeroed |= bit(port);
    if (select(port) && address[port] && fastWrite(address[port], code)) {
      if (!code) unzeroed &= ~bit(port);
      return true;
    }
    address[port] = 0;
    ready &= ~bit(port);
    return false;
  }

  // Zero every DAC, those that have only now appeared too.
  void zero() {
    if (stuck) begin();
    multiplexer = 0;
    for (uint8_t each = 0x70; each <= 0x77 && !multiplexer; each++)
      if (transmit(each, &NO_PORT, 1)) multiplexer = each;
    for (uint8_t port = 0; port < PORTS; port++)
      if (!(address[port] && write(port, 0))) find(port);
    for (uint8_t port = 0; port < PORTS; port++)
      if (address[port] && !(ready & bit(port))) zeroEeprom(port);
  }

 private:
  static const uint16_t BUS_TIMEOUT_US = 3000;
  static const uint8_t MAX_EEPROM_WRITES = 3;  // a start-up; a failing part is not worn out further
  const uint8_t NO_PORT = 0;
  uint8_t multiplexer = 0;
  uint8_t address[PORTS] = {};
  uint8_t eepromWrites[PORTS] = {};

  static void pullLow(uint8_t pin) {
    digitalWrite(pin, LOW);
    pinMode(pin, OUTPUT);
    delayMicroseconds(5);
    pinMode(pin, INPUT_PULLUP);
    delayMicroseconds(5);
  }

  // Once the bus is stuck nothing more is tried, or the time-outs would add up to the watchdog's.
  bool transmit(uint8_t to, const uint8_t *bytes, uint8_t count) {
    if (stuck) return false;
    Wire.beginTransmission(to);
    Wire.write(bytes, count);
    const uint8_t error = Wire.endTransmission();
    stuck = error >= 4;  // 2 and 3 are a missing acknowledgement; 4 is a bus error and 5 a time-out
    return !error;
  }

  bool select(uint8_t port) {
    const uint8_t mask = bit(port);
    return multiplexer && transmit(multiplexer, &mask, 1);
  }

  bool fastWrite(uint8_t to, uint16_t code) {
    const uint8_t bytes[] = {highByte(code), lowByte(code)};
    return transmit(to, bytes, 2);
  }

  // The probe is itself a write of zero.
  void find(uint8_t port) {
    if (!select(port)) return;
    for (uint8_t each = 0x60; each <= 0x67 && !address[port]; each++)
      if (fastWrite(each, 0)) address[port] = each;
    if (address[port]) unzeroed &= ~bit(port);
  }

  // A write takes up to 50 ms, so it is read back on a later call.
  void zeroEeprom(uint8_t port) {
    uint8_t state[5];
    if (!select(port) || Wire.requestFrom(address[port], uint8_t(sizeof state)) != sizeof state) return;
    for (uint8_t &each : state) each = Wire.read();
    const bool busy = !(state[0] & 0x80);
    if (busy) return;
    if (!(state[3] & 0x0F) && !state[4]) {
      ready |= bit(port);
    } else if (eepromWrites[port] < MAX_EEPROM_WRITES) {
      eepromWrites[port]++;
      const uint8_t zeroBoth[] = {0x60, 0, 0};
      transmit(address[port], zeroBoth, 3);
    }
  }
};
