include $(sort $(wildcard $(BR2_EXTERNAL_TRACEWIRE_PATH)/package/*/*.mk))
