package dev.hawser.spring;

import dev.hawser.frameworks.HawserReactor;
import dev.hawser.netty.HawserLoops;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.http.client.reactive.ReactorClientHttpConnector;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.netty.http.client.HttpClient;

/** A bean that puts one {@code WebClient} on Hawser: {@code builder.apply(hawser)}. It replaces that builder's connector. */
public final class HawserWebClient implements Consumer<WebClient.Builder> {
    private final @Nullable HawserLoops loops;

    HawserWebClient(@Nullable HawserLoops loops) {
        this.loops = loops;
    }

    @Override
    public void accept(WebClient.Builder builder) {
        if (loops != null) {
            builder.clientConnector(
                    new ReactorClientHttpConnector(HttpClient.create().runOn(HawserReactor.loops(loops))));
        }
    }
}
