package dev.hawser.etcd;

import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Node;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;

/** The other members and their Hawser leases. The keeper changes it, and any thread may read the members. */
final class Roster {
    private final Node node;
    private final Events events;
    private final Map<String, Member> members = new ConcurrentSkipListMap<>();
    private final Set<String> missing = new LinkedHashSet<>();
    private final Map<String, Long> rejectedAt = new HashMap<>();

    Roster(Node node, Events events) {
        this.node = node;
        this.events = events;
    }

    /** Grants a lease that only a revocation ends, so that no pause of this JVM can be taken for a member's death. */
    static Lease grantUntilRevoked(Node node) throws HawserException {
        return node.grant(ChronoUnit.FOREVER.getDuration());
    }

    List<Member> members() {
        return List.copyOf(members.values());
    }

    Optional<Member> member(String name) {
        return Optional.ofNullable(members.get(name));
    }

    void apply(Entry entry) throws HawserException {
        switch (entry) {
            case Entry.Valid(String name, MemberValue memberValue) -> {
                rejectedAt.remove(name);
                see(name, memberValue);
            }
            case Entry.Invalid(String name, long revision, String reason) -> {
                miss(name);
                if (!Long.valueOf(revision).equals(rejectedAt.put(name, revision))) {
                    events.emit(new Membership.Rejected(name, reason));
                }
            }
            case Entry.Absent(String name) -> {
                rejectedAt.remove(name);
                miss(name);
            }
        }
    }

    /** Applies a complete listing. A member that does not appear in it is marked as missing. */
    void replaceWith(List<Entry> entries) throws HawserException {
        Set<String> listed = new HashSet<>();
        entries.forEach(entry -> listed.add(entry.name()));
        rejectedAt.keySet().retainAll(listed);
        missing.addAll(members.keySet());
        for (Entry entry : entries) {
            apply(entry);
        }
    }

    void releaseMissing() {
        List.copyOf(missing).forEach(this::release);
    }

    /** Releases every member, and returns those members. */
    List<Member> releaseAll() {
        List<Member> all = members();
        all.forEach(member -> release(member.name()));
        return all;
    }

    private void see(String name, MemberValue memberValue) throws HawserException {
        missing.remove(name);
        Member known = members.get(name);
        if (known != null && memberValue.equals(new MemberValue(known.incarnation(), known.addresses()))) {
            return;
        }
        release(name);
        Member member = new Member(name, memberValue.incarnation(), memberValue.addresses(), grantUntilRevoked(node));
        members.put(name, member);
        events.emit(new Membership.Joined(member));
    }

    private void miss(String name) {
        if (members.containsKey(name)) {
            missing.add(name);
        }
    }

    private void release(String name) {
        missing.remove(name);
        Member member = members.remove(name);
        if (member != null) {
            var _ = member.lease().revokeAsync();
            events.emit(new Membership.Left(member));
        }
    }
}
