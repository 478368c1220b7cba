package dev.hawser.internal.inspect;

import dev.hawser.Resource;
import dev.hawser.ResourcesMXBean;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.PeerText;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The nodes of this process that one channel, the socket or JMX, shows to an operator. Thread-safe. */
final class Ledgers implements ResourcesMXBean {
    static final Duration RELEASE_TIMEOUT = Duration.ofSeconds(30);
    private static final Pattern ID = Pattern.compile("(?:([0-9]{1,9})\\.)?([0-9]{1,18})");

    /** {@code embedded} says that another library drives the node, and only that library may close it. */
    record Watched(int number, Owner root, boolean embedded) {}

    final List<Watched> nodes = new CopyOnWriteArrayList<>();

    @Override
    public List<Entry> getResources() {
        List<Entry> all = new ArrayList<>();
        nodes.forEach(node -> list(node, node.root().snapshot(), 0, all));
        return all;
    }

    @Override
    public String release(String id) {
        Matcher parts = ID.matcher(id.strip());
        List<Watched> candidates = !parts.matches()
                ? List.of()
                : nodes.stream()
                        .filter(node -> parts.group(1) == null || node.number() == Integer.parseInt(parts.group(1)))
                        .toList();
        Owner target =
                candidates.size() == 1 ? find(candidates.getFirst().root(), Long.parseLong(parts.group(2))) : null;
        if (target == null) {
            throw new IllegalArgumentException(
                    "there is no entry " + id + "; give an id as the listing has it, such as 1.14");
        }
        Watched node = candidates.getFirst();
        String name = name(node, target);
        if (!(target instanceof Evictable evictable) || (node.embedded() && target.equals(node.root()))) {
            throw new IllegalArgumentException(name + " cannot end by itself" + ownerToRelease(node, target));
        }
        CompletableFuture<Void> closed = new CompletableFuture<>();
        target.whenClosed(() -> Failures.settle(closed, null));
        ErrorLog.LOG.log(Level.WARNING, "an operator releases " + name);
        target.note("released", "");
        target.loop().execute(() -> {
            if (!target.isClosed()) {
                target.guarded(() -> evictable.evict("was released by an operator"));
            }
        });
        if (!Failures.awaitUninterruptibly(closed, RELEASE_TIMEOUT.toNanos())) {
            throw new IllegalStateException(name + " is still closing; a handler may be blocking its loop");
        }
        return name;
    }

    private static String ownerToRelease(Watched node, Owner part) {
        for (Owner above = part.parent(); above != null && !above.equals(node.root()); above = above.parent()) {
            if (above instanceof Evictable) {
                return "; release its owner, " + name(node, above);
            }
        }
        return ", but only when it is idle or its node closes";
    }

    private static String name(Watched node, Owner entry) {
        return entry.kind() + " " + node.number() + "." + entry.entryId();
    }

    private static @Nullable Owner find(Owner from, long id) {
        return from.entryId() == id
                ? from
                : from.children().stream()
                        .map(child -> find(child, id))
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null);
    }

    private static void list(Watched node, Resource entry, int depth, List<Entry> into) {
        into.add(new Entry(
                node.number() + "." + entry.id(),
                depth,
                entry.kind(),
                entry.state(),
                entry.age().toMillis(),
                entry.pinnedBytes(),
                PeerText.printable(entry.detail())));
        entry.children().forEach(child -> list(node, child, depth + 1, into));
    }
}
