package dev.hawser.examples.frameworks;

import dev.hawser.spring.HawserWebClient;
import java.util.Objects;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.client.WebClient;

/** Spring Boot with WebFlux. The starter alone puts the server on Hawser, and the client opts in. */
public final class SpringEcho implements Echo {
    private final ConfigurableApplicationContext context;
    private final WebClient client;

    @RestController
    @EnableAutoConfiguration
    static final class Application {
        @PostMapping("/")
        byte[] echo(@RequestBody byte[] body) {
            return body;
        }
    }

    public SpringEcho(String host, String... arguments) {
        context = new SpringApplicationBuilder(Application.class)
                .properties("server.address=" + host, "server.port=0")
                .run(arguments);
        client = WebClient.builder()
                .apply(context.getBean(HawserWebClient.class))
                .baseUrl("http://" + host + ":" + port())
                .build();
    }

    public ConfigurableApplicationContext context() {
        return context;
    }

    @Override
    public byte[] apply(byte[] request) {
        return Objects.requireNonNull(client.post()
                .bodyValue(request)
                .retrieve()
                .bodyToMono(byte[].class)
                .block());
    }

    @Override
    public int port() {
        return Integer.parseInt(context.getEnvironment().getRequiredProperty("local.server.port"));
    }

    @Override
    public void close() {
        context.close();
    }
}
