// Named values: what settings, reports and a run's JSON files are made of.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace fg {

class Value;
struct Field;
using List = std::vector<Value>;

/// Values by name, in the order in which they were first set.
class Record {
 public:
  Record();
  Record(std::initializer_list<Field> fields);
  // Defined where `Field` is complete.
  Record(const Record& other);
  Record(Record&& other) noexcept;
  Record& operator=(const Record& other);
  Record& operator=(Record&& other) noexcept;
  ~Record();

  bool has(std::string_view name) const { return find(name) != nullptr; }
  const Value* find(std::string_view name) const;

  /// These fail, with the name, if the value is missing or of another type.
  const Value& at(std::string_view name) const;
  bool flag(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  double real(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const List& list(std::string_view name) const;
  const Record& record(std::string_view name) const;

  void set(std::string_view name, Value value);
  /// Sets a value only if there is none.
  void suggest(std::string_view name, Value value);
  /// Removes a value and returns it.
  std::optional<Value> take(std::string_view name);
  /// Sets every field of `other`, replacing those of the same name.
  void update(const Record& other);

  const std::vector<Field>& fields() const { return fields_; }
  bool operator==(const Record& other) const;

 private:
  std::vector<Field> fields_;
};

class Value {
 public:
  using Variant = std::variant<bool, int64_t, double, std::string, List, Record>;

  Value(bool flag) : variant_(flag) {}
  template <std::integral Integer>
  Value(Integer integer) : variant_(static_cast<int64_t>(integer)) {}
  Value(double real) : variant_(real) {}
  Value(const char* text) : variant_(std::string(text)) {}
  Value(std::string text) : variant_(std::move(text)) {}
  Value(List list) : variant_(std::move(list)) {}
  Value(Record record) : variant_(std::move(record)) {}

  const Variant& variant() const { return variant_; }
  template <class T>
  const T& as() const {
    return std::get<T>(variant_);
  }
  bool operator==(const Value& other) const;

 private:
  Variant variant_;
};

struct Field {
  std::string name;
  Value value;

  bool operator==(const Field&) const = default;
};

/// The values of options, by the options' names.
using Settings = Record;

/// For people: text as it is, and reals to six digits.
std::string to_string(const Value& value);

/// On one line unless `indented`. A real that is not finite becomes null.
std::string to_json(const Value& value, bool indented = false);

/// Parses one JSON object, leaving out its nulls. `source` names it in messages.
Record parse_record(std::string_view json, std::string_view source);

}  // namespace fg
