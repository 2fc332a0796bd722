#include "probes/cpu/cpuid_sites.hpp"

#include <Zydis/Zydis.h>
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <ranges>

namespace opflake::cpu {
namespace {

struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Reads past the end of the file give zeros.
class ElfFile {
 public:
  explicit ElfFile(std::string_view bytes) : bytes_(bytes), header_(at<Elf64_Ehdr>(0)) {
    if (!bytes.starts_with(ELFMAG) || header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_machine != EM_X86_64) {
      header_ = {};
    }
    for (int i = 0; i < header_.e_phnum; ++i) {
      const auto segment = at<Elf64_Phdr>(header_.e_phoff + i * sizeof(Elf64_Phdr));
      if (segment.p_type == PT_LOAD) loads_.push_back(segment);
      if (segment.p_type == PT_GNU_EH_FRAME) unwind_index_ = segment;
    }
  }

  std::vector<Extent> code() const {
    std::vector<Extent> extents;
    for (int i = 0; i < header_.e_shnum; ++i) {
      const auto section = at<Elf64_Shdr>(header_.e_shoff + i * sizeof(Elf64_Shdr));
      if (section.sh_flags & SHF_EXECINSTR) extents.push_back({section.sh_offset, section.sh_offset + section.sh_size});
    }
    if (!extents.empty()) return extents;
    for (const Elf64_Phdr& load : loads_) {
      if (load.p_flags & PF_X) extents.push_back({load.p_offset, load.p_offset + load.p_filesz});
    }
    return extents;
  }

  /// The last function that starts at or before the offset, by the sorted table in .eh_frame_hdr.
  Extent function_before(std::uint64_t offset) const {
    constexpr std::uint32_t kUsualEncodings = 0x3b031b01;
    const std::uint64_t table = unwind_index_.p_offset + 12;
    if (at<std::uint32_t>(unwind_index_.p_offset) != kUsualEncodings) return {};
    const auto target = [&](std::uint64_t field) { return offset_of(unwind_index_.p_vaddr + at<std::int32_t>(field)); };
    const auto rows = std::views::iota(0U, at<std::uint32_t>(table - 4));
    const auto after =
        std::ranges::partition_point(rows, [&](auto row) { return target(table + row * 8ULL) <= offset; });
    if (after == rows.begin()) return {};
    const std::uint64_t row = table + after[-1] * 8ULL;
    return {target(row), target(row) + at<std::uint32_t>(target(row + 4) + 12)};
  }

 private:
  template <class T>
  T at(std::uint64_t offset) const {
    T value{};
    if (offset <= bytes_.size() && sizeof value <= bytes_.size() - offset)
      std::memcpy(&value, &bytes_[offset], sizeof value);
    return value;
  }

  std::uint64_t offset_of(std::uint64_t address) const {
    for (const Elf64_Phdr& load : loads_) {
      if (address - load.p_vaddr < load.p_filesz) return address - load.p_vaddr + load.p_offset;
    }
    return 0;
  }

  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Phdr> loads_;
  Elf64_Phdr unwind_index_{};
};

class Disassembler {
 public:
  explicit Disassembler(std::string_view bytes) : bytes_(bytes) {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder_, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  }

  /// Whether an instruction of the function starts at the offset. Offsets are asked in rising order.
  bool starts_instruction(const Extent& function, std::uint64_t offset) {
    reached_ = std::max(reached_, function.begin);
    while (reached_ < offset) {
      if (!decode(reached_)) return resembles_cpuid(function.begin, offset);
      reached_ += instruction_.length;
    }
    return reached_ == offset;
  }

  /// For code without unwind tables. Decoding falls into step within a few instructions; a table of constants does
  /// not stay valid for long, and does not load EAX just before the two bytes.
  bool resembles_cpuid(std::uint64_t earliest, std::uint64_t offset) {
    constexpr std::uint64_t kWindow = 256, kSettled = 192, kLoadDistance = 40;
    bool loaded = false;
    std::uint64_t position = std::max(earliest, offset - std::min(offset, kWindow));
    while (position < offset) {
      const bool valid = decode(position);
      if (!valid && offset - position < kSettled) return false;
      loaded = loaded || (valid && offset - position <= kLoadDistance && loads_eax());
      position += valid ? instruction_.length : 1;
    }
    return position == offset && loaded;
  }

 private:
  bool decode(std::uint64_t offset) {
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeInstruction(&decoder_, nullptr, &bytes_[offset], bytes_.size() - offset, &instruction_));
  }

  bool loads_eax() const {
    const auto& operands = instruction_.raw.modrm;
    if (instruction_.opcode_map != ZYDIS_OPCODE_MAP_DEFAULT) return false;
    const bool to_register = instruction_.opcode == 0x8b || instruction_.opcode == 0x33;
    const bool to_operand = instruction_.opcode == 0x89 || instruction_.opcode == 0x31;
    return instruction_.opcode == 0xb8 || (to_register && operands.reg == 0) ||
           (to_operand && operands.mod == 3 && operands.rm == 0);
  }

  std::string_view bytes_;
  ZydisDecoder decoder_{};
  ZydisDecodedInstruction instruction_{};
  std::uint64_t reached_ = 0;
};

}  // namespace

std::vector<std::uint64_t> find_cpuid_sites(std::string_view file) {
  const ElfFile elf(file);
  std::vector<std::uint64_t> sites;
  for (const Extent& extent : elf.code()) {
    Disassembler code(file);
    const std::string_view bytes = file.substr(0, extent.end);
    // The second byte is by far the rarer one.
    for (std::size_t second = extent.begin; (second = bytes.find('\xa2', second + 1)) != std::string_view::npos;) {
      if (second == 0 || bytes[second - 1] != '\x0f') continue;
      const std::uint64_t offset = second - 1;
      const Extent function = elf.function_before(offset);
      if (offset < function.end ? code.starts_instruction(function, offset)
                                : code.resembles_cpuid(std::max(extent.begin, function.end), offset)) {
        sites.push_back(offset);
      }
    }
  }
  return sites;
}

}  // namespace opflake::cpu
