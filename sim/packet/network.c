// The dynamic network, word by word and cycle by cycle.
//
// A router has a queue for each link and for the ramp from its core, once for requests and once for replies. The two
// classes share the wires and never a queue, so an owner PE that cannot send a reply cannot block the replies to
// itself. In each cycle, each output takes one word from the head of a queue, in round-robin order, if the next queue
// has free capacity. A link does that `link_words` times a cycle. Words are routed along x and then y. An owner PE
// serves one request at a time, and takes none while too many replies are unsent.
//
// Memory is updated before a packet is sent, so the network determines only completion times. It also preserves that
// order: an atomic or volatile access completes no earlier than the last such write that was sent to its word.
//
// network.py allocates everything, zeroed, and declares `struct network` again.

typedef __INT64_TYPE__ cycle;
typedef __INT64_TYPE__ i64;
typedef __UINT32_TYPE__ u32;
typedef __UINT16_TYPE__ u16;
typedef __UINT8_TYPE__ u8;

#define PENDING __INT64_MAX__

enum direction { EAST, WEST, SOUTH, NORTH, RAMP, DIRECTIONS };
enum class { REQUEST, REPLY, CLASSES };
enum { QUEUES = CLASSES * DIRECTIONS, REQUEST_QUEUES = (1 << DIRECTIONS) - 1 };
// The effect of a packet at the owner PE. A message is a write that no fence waits for.
enum flags { WRITES = 1, IS_LOCAL = 2, IS_MESSAGE = 4 };

struct word {
    cycle ready;  // the cycle at which the word reaches the queue that holds it
    u32 packet;
    u8 output;
    u8 is_last;
};

struct packet {
    cycle ready;       // the earliest cycle to inject the next word or, at the owner PE, to complete
    i64 *timestamp;        // of the accessed word, for an atomic or volatile access or a message; else null
    i64 bias;          // a timestamp is a cycle plus this bias
    u32 next;          // the next packet in the same list; 0 is null
    u32 followers;     // the packets that wait for this one
    u32 next_follower;
    u32 host_latency;
    u16 x[CLASSES], y[CLASSES];  // the destination of each class: the owner PE, and the source
    u8 words[CLASSES];           // left to send
    u8 flags;
    u8 reply_words;
    u8 dependency_count;  // unmet conditions for completion: arrival, and completion of the preceding write
};

struct router {
    u16 x, y;
    u16 occupied;  // a bit for each queue
    u8 is_active;
    u8 last_class;
    u8 last_winner[DIRECTIONS];
    u16 head[QUEUES], length[QUEUES];
    u32 request;  // the request packet that the core is sending
    u32 first_reply, last_reply, unsent_replies;
    u32 open_loads, open_stores;
    cycle serves_from;
    cycle last_reply_at, last_store_at;
};

struct network {
    i64 width, hop_cycles, ramp_cycles, queue_words, service_cycles, link_words;
    i64 ring;  // the number of entries in a queue's ring buffer: a power of two
    i64 most_packets;
    struct router *routers;
    struct word *words;
    struct packet *packets;
    u32 *active;
    // For each PE, the cycle from which it can send, has all its replies, and has no store in flight; or PENDING.
    cycle *can_send, *has_replies, *has_landed;
    cycle now;  // the next cycle to simulate
    cycle end;  // the cycle at which the last store completes
    i64 active_count, made_packets, live_packets, free_packet;
};

_Static_assert(sizeof(struct router) <= 128 && sizeof(struct packet) <= 64 && sizeof(struct word) == 16, "network.py");

static cycle max_cycle(cycle a, cycle b) { return a > b ? a : b; }

static u32 get_destination_pe(struct network *net, struct packet *packet, enum class class) {
    return packet->y[class] * net->width + packet->x[class];
}

static struct router *activate_router(struct network *net, u32 pe) {
    struct router *router = &net->routers[pe];
    if (!router->is_active) {
        router->is_active = 1;
        router->x = pe % (u32)net->width;
        router->y = pe / (u32)net->width;
        net->active[net->active_count++] = pe;
    }
    return router;
}

// Packets.

static u32 allocate_packet(struct network *net) {
    net->live_packets++;
    u32 packet_id = net->free_packet;
    if (!packet_id) return ++net->made_packets;
    net->free_packet = net->packets[packet_id].next;
    return packet_id;
}

static void free_packet(struct network *net, u32 packet_id) {
    net->live_packets--;
    net->packets[packet_id].timestamp = 0;
    net->packets[packet_id].next = net->free_packet;
    net->free_packet = packet_id;
}

static void complete_load(struct network *net, u32 packet_id, cycle usable) {
    u32 pe = get_destination_pe(net, &net->packets[packet_id], REPLY);
    struct router *sender = &net->routers[pe];
    sender->last_reply_at = max_cycle(sender->last_reply_at, usable + 2 * (cycle)net->packets[packet_id].host_latency);
    if (!--sender->open_loads) net->has_replies[pe] = sender->last_reply_at;
    free_packet(net, packet_id);
}

static void complete_store(struct network *net, struct packet *packet) {
    u32 pe = get_destination_pe(net, packet, REPLY);
    struct router *sender = &net->routers[pe];
    cycle completion = packet->ready + packet->host_latency + 1;
    sender->last_store_at = max_cycle(sender->last_store_at, completion);
    net->end = max_cycle(net->end, completion);
    if (!--sender->open_stores) net->has_landed[pe] = sender->last_store_at;
}

static void queue_reply(struct network *net, u32 packet_id) {
    struct packet *packet = &net->packets[packet_id];
    struct router *owner = activate_router(net, get_destination_pe(net, packet, REQUEST));
    packet->ready++;
    packet->next = 0;
    if (owner->unsent_replies++) net->packets[owner->last_reply].next = packet_id;
    else owner->first_reply = packet_id;
    owner->last_reply = packet_id;
}

// Completes a packet at its owner PE, and then the packets that waited for it.
static void complete_packet(struct network *net, u32 packet_id) {
    net->packets[packet_id].next = 0;
    while (packet_id) {
        struct packet *packet = &net->packets[packet_id];
        u32 next = packet->next;
        if (packet->timestamp && *packet->timestamp == -(i64)packet_id)
            *packet->timestamp = packet->ready + packet->bias;
        for (u32 other = packet->followers; other; other = net->packets[other].next_follower) {
            struct packet *follower = &net->packets[other];
            follower->ready = max_cycle(follower->ready, packet->ready + net->service_cycles);
            if (!--follower->dependency_count) {
                follower->next = next;
                next = other;
            }
        }
        if (packet->flags == WRITES) complete_store(net, packet);
        if (!packet->reply_words) free_packet(net, packet_id);
        else if (packet->flags & IS_LOCAL) complete_load(net, packet_id, packet->ready);
        else queue_reply(net, packet_id);
        packet_id = next;
    }
}

static void record_arrival(struct network *net, u32 packet_id, cycle arrival) {
    struct packet *packet = &net->packets[packet_id];
    packet->ready = max_cycle(packet->ready, arrival);
    if (!--packet->dependency_count) complete_packet(net, packet_id);
}

// Orders an atomic or volatile access after the last write to its word. While a write is in flight, the word's
// timestamp is the negated index of its packet.
static void order_after_last_write(struct network *net, u32 packet_id) {
    struct packet *packet = &net->packets[packet_id];
    i64 last = -*packet->timestamp;
    if (last <= 0 && packet->flags & IS_LOCAL) packet->ready = max_cycle(packet->ready, -last - packet->bias);
    // Writes without replies could accumulate without bound behind one that starves.
    int may_wait = packet->reply_words || 2 * net->live_packets < net->most_packets;
    if (last > 0 && last <= net->made_packets && last != packet_id &&
        net->packets[last].timestamp == packet->timestamp && may_wait) {
        packet->next_follower = net->packets[last].followers;
        net->packets[last].followers = packet_id;
        packet->dependency_count++;
    }
    if (packet->flags & WRITES) *packet->timestamp = -(i64)packet_id;
}

// `source` and `owner` are packed PE coordinates. Unless the packet is local, `source` must be able to send.
void mesh_send(struct network *net, u32 source, u32 owner, cycle issued, u32 request_words, u32 reply_words, u32 flags,
               u32 host_latency, i64 *timestamp, i64 bias) {
    u32 packet_id = allocate_packet(net);
    struct packet *packet = &net->packets[packet_id];
    *packet = (struct packet){
        .ready = issued, .timestamp = timestamp, .bias = bias, .host_latency = host_latency,
        .x = {owner, source}, .y = {owner >> 16, source >> 16}, .words = {request_words, reply_words},
        .flags = flags, .reply_words = reply_words, .dependency_count = 1,
    };
    u32 pe = get_destination_pe(net, packet, REPLY);
    struct router *sender = &net->routers[pe];
    if (reply_words) {
        sender->open_loads++;
        net->has_replies[pe] = PENDING;
    }
    if (flags == WRITES) {
        sender->open_stores++;
        net->has_landed[pe] = PENDING;
    }
    if (flags & IS_MESSAGE) *timestamp = -(i64)packet_id;
    else if (timestamp) order_after_last_write(net, packet_id);
    if (flags & IS_LOCAL) {
        record_arrival(net, packet_id, issued);
    } else {
        activate_router(net, pe)->request = packet_id;
        net->can_send[pe] = PENDING;
    }
}

// Words.

static struct word *get_queue_entry(struct network *net, u32 pe, int queue, u32 position) {
    return &net->words[((i64)pe * QUEUES + queue) * net->ring + (position & (net->ring - 1))];
}

static void enqueue_word(struct network *net, u32 pe, int queue, struct word word) {
    struct router *router = activate_router(net, pe);
    struct packet *packet = &net->packets[word.packet];
    int x = packet->x[queue / DIRECTIONS];
    int y = packet->y[queue / DIRECTIONS];
    if (x != router->x) word.output = x > router->x ? EAST : WEST;
    else if (y != router->y) word.output = y > router->y ? SOUTH : NORTH;
    else word.output = RAMP;
    *get_queue_entry(net, pe, queue, router->head[queue] + router->length[queue]++) = word;
    router->occupied |= 1 << queue;
}

static int can_inject(struct network *net, struct router *router, u32 packet_id, enum class class) {
    // A queue's capacity excludes the words that are still in flight to it.
    int has_capacity = router->length[class * DIRECTIONS + RAMP] < net->queue_words + 1 + net->ramp_cycles;
    return packet_id && has_capacity &&
           (net->packets[packet_id].ready <= net->now || net->packets[packet_id].dependency_count > 1);
}

// The up ramp carries one word per cycle, from the core's request or from a reply.
static void inject_word(struct network *net, u32 pe, struct router *router) {
    u32 packet_ids[CLASSES] = {router->request, router->unsent_replies ? router->first_reply : 0};
    enum class class = !router->last_class;
    if (!can_inject(net, router, packet_ids[class], class)) class = !class;
    if (!can_inject(net, router, packet_ids[class], class)) return;
    struct packet *packet = &net->packets[packet_ids[class]];
    struct word word = {.ready = net->now + 1 + net->ramp_cycles, .packet = packet_ids[class]};
    word.is_last = !--packet->words[class];
    enqueue_word(net, pe, class * DIRECTIONS + RAMP, word);
    router->last_class = class;
    if (word.is_last && class == REQUEST) {
        router->request = 0;
        net->can_send[pe] = net->now + 1;
    } else if (word.is_last) {
        router->first_reply = packet->next;
        router->unsent_replies--;
    }
}

static void deliver_word(struct network *net, struct router *router, struct word word, enum class class) {
    cycle arrival = net->now + net->ramp_cycles;
    if (!word.is_last) return;
    if (class == REPLY) {
        complete_load(net, word.packet, arrival);
        return;
    }
    if (!(net->packets[word.packet].flags & IS_MESSAGE)) router->serves_from = net->now + net->service_cycles;
    record_arrival(net, word.packet, arrival);
}

// Returns the mask of queues from which `output` can accept a word now. `next` is the PE that its link leads to.
static unsigned get_accepted_queues(struct network *net, struct router *router, enum direction output, u32 next) {
    if (output == RAMP) {
        int takes_requests =
            router->serves_from <= net->now && router->unsent_replies < net->queue_words + 1 + net->ramp_cycles;
        return takes_requests ? ~0u : ~(unsigned)REQUEST_QUEUES;
    }
    unsigned queues = 0;
    for (int class = 0; class < CLASSES; class++)
        if (net->routers[next].length[class * DIRECTIONS + output] <
            (net->queue_words + net->hop_cycles) * net->link_words)
            queues |= REQUEST_QUEUES << class * DIRECTIONS;
    return queues;
}

// Forwards one word through each output in the mask `open`.
static void switch_words(struct network *net, u32 pe, struct router *router, unsigned open) {
    const i64 steps[DIRECTIONS] = {[EAST] = 1, [WEST] = -1, [SOUTH] = net->width, [NORTH] = -net->width};
    unsigned requesting[DIRECTIONS] = {0};
    unsigned outputs = 0;
    for (unsigned remaining = router->occupied; remaining; remaining &= remaining - 1) {
        int queue = __builtin_ctz(remaining);
        struct word *head = get_queue_entry(net, pe, queue, router->head[queue]);
        unsigned is_ready = head->ready <= net->now;
        requesting[head->output] |= is_ready << queue;
        outputs |= is_ready << head->output;
    }
    for (outputs &= open; outputs; outputs &= outputs - 1) {
        enum direction output = __builtin_ctz(outputs);
        u32 next = pe + steps[output];
        unsigned candidates = requesting[output] & get_accepted_queues(net, router, output, next);
        if (!candidates) continue;
        unsigned after_last = candidates & -2u << router->last_winner[output];
        int queue = __builtin_ctz(after_last ? after_last : candidates);
        router->last_winner[output] = queue;
        struct word word = *get_queue_entry(net, pe, queue, router->head[queue]++);
        if (!--router->length[queue]) router->occupied &= ~(1 << queue);
        enum class class = queue / DIRECTIONS;
        word.ready = net->now + net->hop_cycles;
        if (output == RAMP) deliver_word(net, router, word, class);
        else enqueue_word(net, next, class * DIRECTIONS + output, word);
    }
}

// A router that becomes active in a cycle has nothing to do before the next.
static void simulate_cycle(struct network *net) {
    for (i64 index = 0, count = net->active_count; index < count; index++) {
        u32 pe = net->active[index];
        struct router *router = &net->routers[pe];
        switch_words(net, pe, router, ~0u);
        for (i64 word = 1; word < net->link_words; word++) switch_words(net, pe, router, ~(1u << RAMP));
        if (router->request || router->unsent_replies) inject_word(net, pe, router);
    }
    i64 kept = 0;
    for (i64 index = 0; index < net->active_count; index++) {
        struct router *router = &net->routers[net->active[index]];
        router->is_active = router->occupied || router->request || router->unsent_replies;
        if (router->is_active) net->active[kept++] = net->active[index];
    }
    net->active_count = kept;
    net->now++;
}

// Simulates every cycle before `limit`.
void mesh_advance(struct network *net, cycle limit) {
    while (net->active_count && net->now < limit) simulate_cycle(net);
    net->now = max_cycle(net->now, limit);
}

// Stores of a transfer before or after a launch, which no thread issues.

struct sender {
    i64 coord, next, end;  // the sender's flows have the indices [next, end)
};

// Each sender stores its words at the maximum rate. Returns the number of senders that have words left at cycle
// `limit`, and moves them to the front of `senders`.
i64 mesh_burst(struct network *net, struct sender *senders, i64 count, i64 *targets, i64 *words, cycle limit) {
    while (count && net->now < limit) {
        for (i64 index = 0; index < count; index++) {
            struct sender *sender = &senders[index];
            if (net->can_send[(sender->coord >> 16) * net->width + (u16)sender->coord] > net->now) continue;
            mesh_send(net, sender->coord, targets[sender->next], net->now, 2, 0, WRITES, 0, 0, 0);
            if (!--words[sender->next] && ++sender->next == sender->end) senders[index--] = senders[--count];
        }
        simulate_cycle(net);
    }
    return count;
}
