"""Remarks on how each access was executed, by source line and buffer."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from meshcc.runtime.accounting import LaunchRecord, get_attributions, get_program
from meshcc.runtime.attribution import AccessKind, AccessSite, TrafficAttribution
from meshcc.runtime.planning.decisions import RejectionReason, RemoteAccessReason

_TEXTS = {
    AccessKind.LOCAL: "{verb}s are local",
    AccessKind.REPLICA: "loads read a replica on their own PE, and any word-hops are those of filling it",
    AccessKind.PARTIAL: "atomics add to partial results on their own PE, which a reduction combines",
    AccessKind.MOVED: "the buffer is moved to another layout before the launch",
    AccessKind.PAGED: "bytes go between the wafer and the memory off it",
    AccessKind.STATIC: "words go by static routes",
    AccessKind.DYNAMIC: "words go by the dynamic network",
}
_MOSTLY_LOCAL_HOPS = 0.1
_NEAR_HOPS = 1.5  # on average; a stencil's corners are two away


class _Kind(NamedTuple):
    """Traffic of one kind at one access site is reported in one sentence."""

    verb: str
    access_kind: AccessKind
    reasons: tuple[RemoteAccessReason | RejectionReason, ...]
    is_shared: bool


@dataclass
class SiteRemark:
    """The remark on one access site of one kernel."""

    kernel: str
    access_site: AccessSite
    word_hops: Counter[_Kind] = field(default_factory=Counter[_Kind])
    words: Counter[_Kind] = field(default_factory=Counter[_Kind])  # that its accesses send, if they go anywhere
    compiler_remarks: dict[str, None] = field(default_factory=dict[str, None])  # its remarks, in their order

    @property
    def location(self) -> str:
        return f"{self.access_site.file}:{self.access_site.line}" if self.access_site.file else "no line"

    def add_attribution(self, attribution: TrafficAttribution, launch_count: int) -> None:
        kind = _Kind(attribution.verb, attribution.access_kind, attribution.reasons, attribution.is_shared)
        self.word_hops[kind] += launch_count * attribution.word_hops
        if attribution.access:
            self.words[kind] += (
                launch_count
                * attribution.executions
                * (attribution.access.request_words + attribution.access.reply_words)
            )

    def _format_sentence(self, kind: _Kind) -> str:
        if kind.access_kind is not AccessKind.REMOTE:
            return _TEXTS[kind.access_kind].format(verb=kind.verb)
        hops = self.word_hops[kind] / self.words[kind]
        if RemoteAccessReason.HOST in kind.reasons:
            return f"{kind.verb}s cross the host link: {RemoteAccessReason.HOST.value}"
        finding = f"{kind.verb}s are remote, {hops:.1f} hops away on average"
        if hops < _MOSTLY_LOCAL_HOPS:
            finding = f"{kind.verb}s are local, but for a few"
        elif hops <= _NEAR_HOPS:
            finding = f"{kind.verb}s stay near, {hops:.1f} hops away on average"
        reasons = [
            reason.value for reason in kind.reasons if reason is not RejectionReason.HIGHER_COST or hops > _NEAR_HOPS
        ]
        if kind.is_shared and not any("stays remote" in text for text in self.compiler_remarks):
            reasons = ["the array is in shared memory, which is spread over the block"]
        return f"{finding}: {'; '.join(reasons)}" if reasons else finding

    @property
    def sentences(self) -> list[str]:
        """One sentence for each kind of traffic, with its word-hops if there are several kinds."""
        costly = +self.word_hops
        texts: list[str] = []
        for kind, word_hops in self.word_hops.most_common():
            share = f" ({word_hops:,} word-hops)" if word_hops and len(costly) > 1 else ""
            texts.append(self._format_sentence(kind) + share)
        return [*texts, *self.compiler_remarks]


def group_by_kernel(records: Iterable[LaunchRecord]) -> dict[str, list[LaunchRecord]]:
    """Groups the launches that did not fault by kernel, in descending order of cycles."""
    kernels: dict[str, list[LaunchRecord]] = defaultdict(list)
    for record in records:
        if not record.faulted:
            kernels[record.kernel].append(record)
    return dict(sorted(kernels.items(), key=lambda item: -sum(record.cycles for record in item[1])))


def _collect_kernel_remarks(kernel: str, records: Sequence[LaunchRecord]) -> Iterable[SiteRemark]:
    remarks: dict[AccessSite, SiteRemark] = {}

    def get_remark(access_site: AccessSite) -> SiteRemark:
        return remarks.setdefault(access_site, SiteRemark(kernel, access_site))

    for attribution, launch_count in Counter(
        attribution for record in records for attribution in get_attributions(record)
    ).items():
        get_remark(attribution.access_site).add_attribution(attribution, launch_count)
    for program in dict.fromkeys(map(get_program, records)):
        for compiler_remark in program.variant.remarks:
            get_remark(AccessSite(compiler_remark.file, compiler_remark.line, compiler_remark.buffer)).compiler_remarks[
                compiler_remark.text
            ] = None
    return remarks.values()


def collect_remarks(records: Iterable[LaunchRecord]) -> list[SiteRemark]:
    """Returns the remarks on `records`, in descending order of word-hops."""
    remarks = [
        remark
        for kernel, kernel_records in group_by_kernel(records).items()
        for remark in _collect_kernel_remarks(kernel, kernel_records)
    ]
    return sorted(remarks, key=lambda remark: (-remark.word_hops.total(), remark.access_site))


def format_remarks(records: Iterable[LaunchRecord]) -> Iterator[str]:
    remarks = collect_remarks(records)
    total = sum(remark.word_hops.total() for remark in remarks)
    for remark in remarks:
        word_hops = remark.word_hops.total()
        subject = f"'{remark.access_site.buffer}'" if remark.access_site.buffer else "an exchange"
        cost = f"{word_hops:,} word-hops ({word_hops / total:.0%})" if word_hops else "no word-hops"
        yield f"{remark.location}: remark: {subject} in {remark.kernel}: {cost}"
        yield from (f"    {sentence}" for sentence in remark.sentences)
