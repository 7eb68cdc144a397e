package broker

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Kick drops every connection of a token, through a [System] connection. The
// token must be revoked first, or its clients would only reconnect.
func Kick(ctx context.Context, conn *nats.Conn, tokenID string) error {
	for {
		var listed server.ServerAPIConnzResponse
		filter := server.ConnzOptions{Username: true, User: tokenID, Account: clientsAccount}
		if err := ask(ctx, conn, "$SYS.REQ.SERVER.PING.CONNZ", filter, &listed); err != nil {
			return err
		}
		if listed.Error != nil {
			return listed.Error
		}
		for _, client := range listed.Data.Conns {
			// An error in the answer means that the client has gone by itself.
			subject := "$SYS.REQ.SERVER." + listed.Server.ID + ".KICK"
			if err := ask(ctx, conn, subject, server.KickClientReq{CID: client.Cid}, &server.ServerAPIResponse{}); err != nil {
				return err
			}
		}
		if len(listed.Data.Conns) < listed.Data.Limit {
			return nil
		}
	}
}

func ask[Request, Response any](ctx context.Context, conn *nats.Conn, subject string, request Request, response *Response) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	answer, err := conn.RequestWithContext(ctx, subject, body)
	if err != nil {
		return fmt.Errorf("ask %s: %w", subject, err)
	}
	return json.Unmarshal(answer.Data, response)
}
