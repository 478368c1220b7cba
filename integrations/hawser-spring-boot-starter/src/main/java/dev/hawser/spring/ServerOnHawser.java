package dev.hawser.spring;

import dev.hawser.frameworks.HawserReactor;
import dev.hawser.netty.HawserLoops;
import dev.hawser.netty.HawserServerChannel;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory;
import org.springframework.boot.web.server.WebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;

/** Has the web server run on Hawser's loops, or fails the start. The loops that every {@code WebClient} shares stay as they are. */
final class ServerOnHawser implements WebServerFactoryCustomizer<WebServerFactory>, Ordered {
    private static final String NETTY_FACTORY = "org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory";

    private final HawserLoops loops;

    ServerOnHawser(HawserLoops loops) {
        this.loops = loops;
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    @Override
    public void customize(WebServerFactory factory) {
        if (!ClassUtils.isPresent(NETTY_FACTORY, getClass().getClassLoader())
                || !(factory instanceof NettyReactiveWebServerFactory netty)) {
            throw new IllegalStateException("Hawser needs WebFlux on Reactor Netty, and this application's server is a "
                    + factory.getClass().getSimpleName() + "; to start without Hawser, set hawser.enabled=false");
        }
        // Spring would put the server back on these resources after all the customizers have run.
        netty.setResourceFactory(null);
        netty.addServerCustomizers(server -> server.runOn(HawserReactor.loops(loops))
                .doOnBound(bound -> {
                    if (!(bound.channel() instanceof HawserServerChannel)) {
                        bound.dispose();
                        throw new IllegalStateException(
                                "another customizer has taken the web server off Hawser; remove its runOn, or set hawser.enabled=false");
                    }
                    LogFactory.getLog(HawserAutoConfiguration.class)
                            .info("The web server on port " + bound.port() + " runs on Hawser");
                }));
    }
}
