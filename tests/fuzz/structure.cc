#include "tests/fuzz/structure.h"

#include <google/protobuf/unknown_field_set.h>

#include "corpus/base/json.h"

namespace dxp::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

int64_t Awkward(Rng& rng) {
  constexpr int64_t kEdges[] = {INT64_MIN, INT32_MIN, INT32_MAX, 1L << 32, 1L << 62, INT64_MAX, 33};
  return rng.Chance(0.7F) ? static_cast<int64_t>(rng.Below(12)) - 4
                          : kEdges[rng.Below(std::size(kEdges))];
}

void Gather(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& part : json) Gather(part, values);
}

void Change(Json& value, const Json& other, Rng& rng) {
  static const Json kOthers = Json::parse(R"([null, true, "", [], {}, 0.5, -1e300, "\u0000"])");
  if (value.is_structured() && !value.empty() && rng.Chance(0.6F)) {
    const auto part = std::next(value.begin(), rng.Below(value.size()));
    if (value.is_array() && rng.Chance(0.5F)) return value.push_back(Json(*part));
    value.erase(part);
  } else if (value.is_number() && rng.Chance(0.8F)) {
    value = Awkward(rng);
  } else {
    value = Json(other.type() == value.type() ? other : kOthers[rng.Below(kOthers.size())]);
  }
}

}  // namespace

std::string MutateJson(std::string text, Rng& rng) {
  if (text.empty()) return text;
  const size_t start = text.find('{', text.rfind('\n', rng.Below(text.size())) + 1);
  if (start == std::string::npos) return text;
  const std::string line = text.substr(start, text.find('\n', start) - start);
  Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) return text;
  std::vector<Json*> values;
  Gather(json, values);
  Change(*values[rng.Below(values.size())], *values[rng.Below(values.size())], rng);
  return text.replace(start, line.size(), ToLine(json));
}

std::string MutateProtobuf(std::string message, Rng& rng) {
  UnknownFieldSet fields;
  if (!fields.ParseFromString(message) || fields.empty()) {
    // A name, or a tensor's data.
    const int64_t number = Awkward(rng);
    if (message.size() >= 8 && message.size() % 8 == 0) {
      std::memcpy(&message[8 * rng.Below(message.size() / 8)], &number, 8);
    } else if (!message.empty()) {
      message[rng.Below(message.size())] = static_cast<char>(number);
    }
    return message;
  }
  // Long fields hold more to change.
  const auto weight = [&](int i) {
    const UnknownField& field = fields.field(i);
    return field.type() == UnknownField::TYPE_LENGTH_DELIMITED ? field.length_delimited().size()
                                                               : 8;
  };
  int chosen = rng.Below(fields.field_count());
  const int rival = rng.Below(fields.field_count());
  if (rng.Below(1 + weight(chosen) + weight(rival)) < weight(rival)) chosen = rival;
  UnknownField& field = *fields.mutable_field(chosen);
  if (rng.Chance(0.08F)) {
    fields.DeleteSubrange(chosen, 1);
  } else if (rng.Chance(0.08F)) {
    fields.AddField(UnknownField(field));
  } else if (field.type() == UnknownField::TYPE_VARINT) {
    field.set_varint(Awkward(rng));
  } else if (field.type() == UnknownField::TYPE_FIXED32) {
    field.set_fixed32(std::bit_cast<uint32_t>(rng.Chance(0.1F) ? NAN : Awkward(rng) / 2.0F));
  } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
    field.set_length_delimited(MutateProtobuf(std::string(field.length_delimited()), rng));
  }
  return fields.SerializeToString(&message) ? message : "";
}

}  // namespace dxp::fuzz
