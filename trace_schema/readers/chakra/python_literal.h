#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_PYTHON_LITERAL_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_PYTHON_LITERAL_H_

#include <string>
#include <string_view>

namespace commreplay::chakra {

// Respells what Python's str() makes of nested lists as JSON. Infinities and NaN become null, and
// characters that Python escaped become '?'. Anything else gives text that a JSON parser refuses.
std::string PythonLiteralToJson(std::string_view literal);

}  // namespace commreplay::chakra

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_PYTHON_LITERAL_H_
