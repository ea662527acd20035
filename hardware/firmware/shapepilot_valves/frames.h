// Frames on the serial line: $K,1,2,3*CRC32 and a line feed. Anything else is dropped unanswered.
#pragma once
#include <Arduino.h>

const uint8_t MAX_NUMBERS = 14;

struct Frame {
  char kind;
  uint8_t count;
  uint16_t numbers[MAX_NUMBERS];  // the first is the sequence number
};

inline uint32_t crc32(const void *data, uint8_t length) {
  const uint8_t *bytes = static_cast<const uint8_t *>(data);
  uint32_t crc = 0xFFFFFFFF;
  while (length--) {
    crc ^= *bytes++;
    for (uint8_t bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320 : 0);
  }
  return ~crc;
}

inline void writeCrc(const char *body, uint8_t length, char *digits) {
  uint32_t crc = crc32(body, length);
  for (int8_t place = 7; place >= 0; place--, crc >>= 4) digits[place] = "0123456789ABCDEF"[crc & 15];
}

inline void sendFrame(const Frame &frame) {
  char text[2 + 6 * MAX_NUMBERS + 10] = {'$', frame.kind};
  char *end = text + 2;
  for (uint8_t index = 0; index < frame.count; index++) {
    *end++ = ',';
    end += strlen(utoa(frame.numbers[index], end, 10));
  }
  *end = '*';
  writeCrc(text + 1, end - text - 1, end + 1);
  end[9] = '\n';
  Serial.write(text, end + 10 - text);
}

class FrameReader {
 public:
  // True when `byte` completes a sound frame.
  bool take(char byte, Frame &frame) {
    if (byte == '$') {
      open = true;
      length = 0;
    } else if (open && byte == '\n') {
      open = false;
      return parse(frame);
    } else if (open && length < sizeof text) {
      text[length++] = byte;
    } else {
      open = false;
    }
    return false;
  }

 private:
  char text[62];
  uint8_t length = 0;
  bool open = false;

  bool parse(Frame &frame) const {
    if (length < 12 || text[length - 9] != '*') return false;
    const uint8_t body = length - 9;
    char digits[8];
    writeCrc(text, body, digits);
    if (memcmp(digits, text + body + 1, 8)) return false;
    frame.kind = text[0];
    frame.count = 0;
    for (uint8_t at = 1; at < body;) {
      if (text[at++] != ',' || frame.count == MAX_NUMBERS) return false;
      const uint8_t first = at;
      uint16_t number = 0;
      while (isDigit(text[at])) number = 10 * number + (text[at++] - '0');
      if (at == first || at - first > 4) return false;
      frame.numbers[frame.count++] = number;
    }
    return true;
  }
};
