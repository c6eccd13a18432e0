#include "training/record.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ir/error.h"

namespace fg {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr int max_record_depth = 32;

template <class T>
const T& field_as(const Record& record, std::string_view name, std::string_view type) {
  const T* value = std::get_if<T>(&record.at(name).variant());
  if (value == nullptr) fail("'{}' must be {}, not {}", name, type, to_json(record.at(name)));
  return *value;
}

struct JsonOfValue {
  OrderedJson operator()(const auto& scalar) const { return scalar; }
  OrderedJson operator()(const List& list) const {
    OrderedJson array = OrderedJson::array();
    for (const Value& value : list) array.push_back(std::visit(*this, value.variant()));
    return array;
  }
  OrderedJson operator()(const Record& record) const {
    OrderedJson object = OrderedJson::object();
    for (const auto& [name, value] : record.fields()) {
      object[name] = std::visit(*this, value.variant());
    }
    return object;
  }
};

Value value_of_json(const OrderedJson& json, int depth, std::string_view source) {
  if (depth > max_record_depth) fail("{} nests deeper than {}", source, max_record_depth);
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  List list;
  Record record;
  for (const auto& [name, item] : json.items()) {
    if (item.is_null()) continue;
    Value value = value_of_json(item, depth + 1, source);
    if (json.is_array()) {
      list.push_back(std::move(value));
    } else {
      record.set(name, std::move(value));
    }
  }
  return json.is_array() ? Value(std::move(list)) : Value(std::move(record));
}

}  // namespace

Record::Record() = default;
Record::Record(std::initializer_list<Field> fields) : fields_(fields) {}
Record::Record(const Record& other) = default;
Record::Record(Record&& other) noexcept = default;
Record& Record::operator=(const Record& other) = default;
Record& Record::operator=(Record&& other) noexcept = default;
Record::~Record() = default;

const Value* Record::find(std::string_view name) const {
  const auto field = std::ranges::find(fields_, name, &Field::name);
  return field == fields_.end() ? nullptr : &field->value;
}

const Value& Record::at(std::string_view name) const {
  const Value* value = find(name);
  if (value == nullptr) fail("no value is given for '{}'", name);
  return *value;
}

bool Record::flag(std::string_view name) const {
  return field_as<bool>(*this, name, "true or false");
}

int64_t Record::integer(std::string_view name) const {
  return field_as<int64_t>(*this, name, "a whole number");
}

double Record::real(std::string_view name) const {
  if (const auto* whole = std::get_if<int64_t>(&at(name).variant())) return *whole;
  return field_as<double>(*this, name, "a number");
}

const std::string& Record::text(std::string_view name) const {
  return field_as<std::string>(*this, name, "text");
}

const List& Record::list(std::string_view name) const {
  return field_as<List>(*this, name, "a list");
}

const Record& Record::record(std::string_view name) const {
  return field_as<Record>(*this, name, "an object");
}

void Record::set(std::string_view name, Value value) {
  const auto field = std::ranges::find(fields_, name, &Field::name);
  if (field == fields_.end()) {
    fields_.push_back({std::string(name), std::move(value)});
  } else {
    field->value = std::move(value);
  }
}

void Record::suggest(std::string_view name, Value value) {
  if (!has(name)) set(name, std::move(value));
}

std::optional<Value> Record::take(std::string_view name) {
  const auto field = std::ranges::find(fields_, name, &Field::name);
  if (field == fields_.end()) return std::nullopt;
  Value value = std::move(field->value);
  fields_.erase(field);
  return value;
}

void Record::update(const Record& other) {
  for (const auto& [name, value] : other.fields_) set(name, value);
}

bool Record::operator==(const Record& other) const { return fields_ == other.fields_; }
bool Value::operator==(const Value& other) const { return variant_ == other.variant_; }

std::string to_string(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value.variant())) return *text;
  if (const auto* real = std::get_if<double>(&value.variant())) return fmt::format("{:g}", *real);
  return to_json(value);
}

std::string to_json(const Value& value, bool indented) {
  return std::visit(JsonOfValue{}, value.variant())
      .dump(indented ? 2 : -1, ' ', false, OrderedJson::error_handler_t::replace);
}

Record parse_record(std::string_view json, std::string_view source) {
  const OrderedJson parsed = OrderedJson::parse(json, nullptr, false);
  if (!parsed.is_object()) fail("{} is not a JSON object", source);
  return value_of_json(parsed, 0, source).as<Record>();
}

}  // namespace fg
