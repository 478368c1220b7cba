package dev.hawser.internal.client;

import dev.hawser.Client;
import dev.hawser.HawserException;
import dev.hawser.Options;
import dev.hawser.internal.connection.Backoff;
import dev.hawser.internal.handshake.HostNames;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Keeps one {@link Server} for each address that a client's host names have now. Runs on the node's first loop. */
public final class ClientState extends Owner implements Evictable {
    private static final long LOOKUP_PERIOD_NS = 10_000_000_000L;

    /** How many of one name's addresses are used. */
    private static final int MAX_ADDRESSES = 256;

    final NodeServices node;
    final Options options;
    private final String names;
    private final ClientHandle handle;
    private final Timer lookup = timer(this::lookUp);
    private final Backoff backoff;

    /** Each name's addresses. A name keeps them when a lookup fails. */
    private final Map<InetSocketAddress, List<InetSocketAddress>> addresses = new LinkedHashMap<>();

    private final Set<InetSocketAddress> lookingUp = new HashSet<>();
    private final Map<InetSocketAddress, Server> servers = new LinkedHashMap<>();

    private ClientState(NodeServices node, MemoryBudget budget, List<InetSocketAddress> given, Options options) {
        super(node.firstLoop().loop(), "client");
        this.node = node;
        this.options = options;
        given.forEach(
                name -> addresses.put(Addresses.checkPeer(name), name.isUnresolved() ? List.of() : List.of(name)));
        this.names = given.stream().map(Addresses::format).collect(Collectors.joining(", "));
        this.handle = new ClientHandle(this, names, budget, options);
        this.backoff = Backoff.forLinks(node.firstLoop());
    }

    /** Starts a client, from any thread. */
    public static Client open(
            NodeServices node, MemoryBudget budget, List<InetSocketAddress> addresses, Options options)
            throws HawserException {
        if (addresses.isEmpty()) {
            throw new IllegalArgumentException("a client needs the address of at least one server");
        }
        ClientState client = new ClientState(node, budget, addresses, options);
        if (!node.links().tryAdopt(client)) {
            throw new HawserException.Closed("the node is closed", null);
        }
        client.post(() -> {
            client.updateServers();
            client.lookUp();
        });
        return client.handle;
    }

    @Override
    public AutoCloseable item() {
        return handle;
    }

    /** Runs a step on the loop, unless the client is closing by then. Any thread may call it. */
    void post(Runnable step) {
        loop().execute(() -> {
            if (isOpen()) {
                guarded(step);
            }
        });
    }

    /** A server has come up, or has gone for the given reason. */
    void onChange(@Nullable HawserException failure) {
        if (failure != null) {
            handle.noteFailure(failure);
            lookup.noLaterThan(loop().nowNs() + backoff.nextNs());
        } else {
            backoff.reset();
        }
        handle.setUp(servers.values().stream()
                .map(Server::usable)
                .filter(Objects::nonNull)
                .toList());
    }

    @Override
    protected void stop() {
        handle.shut();
    }

    @Override
    protected String detail() {
        return names;
    }

    private void lookUp() {
        for (InetSocketAddress name : addresses.keySet()) {
            if (name.isUnresolved() && lookingUp.add(name)) {
                var _ = HostNames.resolveAll(loop().fabric(), name)
                        .whenComplete((found, error) -> post(() -> onLookedUp(name, found, error)));
            }
        }
    }

    private void onLookedUp(
            InetSocketAddress name, @Nullable List<InetSocketAddress> found, @Nullable Throwable error) {
        lookingUp.remove(name);
        lookup.noLaterThan(loop().nowNs() + LOOKUP_PERIOD_NS);
        if (found != null) {
            addresses.put(name, found.stream().limit(MAX_ADDRESSES).toList());
            updateServers();
        } else if (error instanceof HawserException failure) {
            onChange(failure);
        }
    }

    private void updateServers() {
        Set<InetSocketAddress> wanted = new LinkedHashSet<>();
        addresses.values().forEach(wanted::addAll);
        for (InetSocketAddress address : List.copyOf(servers.keySet())) {
            if (!wanted.contains(address)) {
                Objects.requireNonNull(servers.remove(address)).retire();
                onChange(null);
            }
        }
        for (InetSocketAddress address : wanted) {
            if (!servers.containsKey(address)) {
                Server server = adopt(new Server(this, address));
                servers.put(address, server);
                server.dial();
            }
        }
    }
}
