package dev.hawser.tests.connection;

import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.internal.node.Nodes;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.Set;

/** The real Linux fabric, with a hook before each call on a domain, a queue pair, an RDMA-CM channel or an id. */
final class Meddler {
    interface Hook {
        /** May throw, or change the arguments. */
        void before(String method, Object[] arguments) throws FabricException;
    }

    private static final Set<Class<?>> ON_THE_WAY = Set.of(
            Verbs.class,
            DeviceContext.class,
            ProtectionDomain.class,
            QueuePairHandle.class,
            Poller.class,
            CmChannel.class,
            CmId.class);

    private final Map<Object, Object> originals = Collections.synchronizedMap(new java.util.IdentityHashMap<>());
    private final Map<Object, Object> proxies = Collections.synchronizedMap(new java.util.IdentityHashMap<>());
    volatile Hook hook = (_, _) -> {};

    /** A hooked method that does nothing, as when the network loses what it sends. */
    volatile String lost = "";

    /** Whether devices are passed off as hardware. Set it before the node opens. */
    volatile boolean asHardware;

    Node open(Options options) throws Exception {
        return Nodes.threaded((Fabric) wrap(Fabric.class, LinuxFabric.open()), options);
    }

    private static DeviceInfo asHardware(DeviceInfo info) throws ReflectiveOperationException {
        RecordComponent[] parts = DeviceInfo.class.getRecordComponents();
        Object[] values = new Object[parts.length];
        for (int i = 0; i < parts.length; i++) {
            values[i] = parts[i].getName().equals("software")
                    ? false
                    : parts[i].getAccessor().invoke(info);
        }
        return DeviceInfo.class
                .getConstructor(
                        Arrays.stream(parts).map(RecordComponent::getType).toArray(Class<?>[]::new))
                .newInstance(values);
    }

    private Object wrap(Class<?> type, Object original) {
        return proxies.computeIfAbsent(original, _ -> {
            Object proxy = Proxy.newProxyInstance(
                    type.getClassLoader(),
                    new Class<?>[] {type},
                    (_, method, arguments) -> call(original, method, arguments));
            originals.put(proxy, original);
            return proxy;
        });
    }

    private Object call(Object original, Method method, Object[] arguments) throws Throwable {
        if (original instanceof ProtectionDomain
                || original instanceof QueuePairHandle
                || original instanceof CmChannel
                || original instanceof CmId) {
            hook.before(method.getName(), arguments);
            if (method.getName().equals(lost)) {
                return null;
            }
        }
        if (arguments != null) {
            arguments[0] = originals.getOrDefault(arguments[0], arguments[0]);
        }
        try {
            Object result = method.invoke(original, arguments);
            if (result instanceof DeviceInfo info && asHardware) {
                return asHardware(info);
            }
            if (result instanceof CmEvent event) {
                CmId listener = (CmId) proxies.get(event.listener());
                return new CmEvent(
                        event.kind(), (CmId) wrap(CmId.class, event.id()), listener, event.status(), event.data());
            }
            return ON_THE_WAY.contains(method.getReturnType()) ? wrap(method.getReturnType(), result) : result;
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }
}
